"""The landmarker, and the faces that it learns from."""

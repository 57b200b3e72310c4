"""Inference: from photos to portraits."""

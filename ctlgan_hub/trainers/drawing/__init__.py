"""Training the style bank and the drawing generator."""

"""The drawing paper's style bank, generator and discriminators."""

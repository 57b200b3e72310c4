"""Training the parser that painting takes its masks from."""

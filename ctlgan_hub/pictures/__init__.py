"""Reading, writing and resizing pictures, as files and as tensors."""

"""Reading pictures, and finding, aligning and pasting back the faces in them."""

"""Learning a style from a few artworks."""

"""One short function per equation."""

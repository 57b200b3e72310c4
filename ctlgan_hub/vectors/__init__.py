"""Drawings as SVG: traced into filled curves, or as the strokes of a pen."""

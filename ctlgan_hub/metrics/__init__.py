"""Measures of bases and styles."""

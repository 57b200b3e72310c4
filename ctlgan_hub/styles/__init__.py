"""Styles and bases: what is opened by a name, a folder or a Hub id."""

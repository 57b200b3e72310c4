"""Frozen networks whose features the losses read, and heads on them."""

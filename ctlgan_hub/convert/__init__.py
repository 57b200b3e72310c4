"""Reading checkpoints that other projects wrote."""

"""Training an encoder's z+."""

"""Training a base's structure code and its sampler."""

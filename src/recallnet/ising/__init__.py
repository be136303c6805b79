"""Ising models, and the one spin sampler that samples and anneals them."""

"""Learning a causal network, and the posterior that a user holds."""

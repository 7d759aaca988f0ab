"""Compiled moves of the structure sampler."""

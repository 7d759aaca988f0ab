"""Labelled input, checked once, as contiguous integer arrays."""

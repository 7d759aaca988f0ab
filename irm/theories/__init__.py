"""Logical causal theories."""

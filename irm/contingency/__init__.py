"""Causal support and its rivals."""

"""Chains over graphs, classes and parameters."""

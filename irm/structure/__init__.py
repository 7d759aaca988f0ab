"""Causal structure learning."""

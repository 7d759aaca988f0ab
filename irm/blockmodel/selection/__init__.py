"""Comparing models: degree correction, held-out scores and evidence."""

"""Redrawing what is unseen about each cell. Only fits of counts or real values compile these."""

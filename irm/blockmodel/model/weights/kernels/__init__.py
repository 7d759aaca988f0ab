"""Redrawing the latent variables of each cell. Only fits of counts or real values compile these."""

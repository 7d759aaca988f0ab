"""Fitting a block model, and the fit that a user holds."""

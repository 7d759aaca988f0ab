"""P(data | graph), one module for each kind. `base.Likelihood` says what one provides."""

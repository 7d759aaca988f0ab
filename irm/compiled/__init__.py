"""What every sampler's compiled code shares."""

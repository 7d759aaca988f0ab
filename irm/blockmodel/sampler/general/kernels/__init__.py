"""The block model's compiled moves."""

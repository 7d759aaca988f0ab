"""Relations and attributes sorted into views, each with a partition of its own."""

"""Graph schemas."""

"""Inference with logical theories, and its result."""

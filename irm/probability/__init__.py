"""The distributions that several models share. Kernels of any package may call their helpers."""

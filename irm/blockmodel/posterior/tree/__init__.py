"""The tree of classes: a summary of the draws at every level of detail."""

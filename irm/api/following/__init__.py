"""Following an experiment trial by trial."""

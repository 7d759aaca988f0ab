"""What the draws say: classes, blocks, predictions and convergence."""

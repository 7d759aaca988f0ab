"""What is latent about ratings: real values, thresholds, and how each rater uses the scale."""

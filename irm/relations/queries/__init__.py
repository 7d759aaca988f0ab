"""Input that asks about data already fitted: pairs, newcomers and labels."""

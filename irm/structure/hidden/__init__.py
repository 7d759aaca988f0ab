"""Hidden causes: nodes without a column, whose number is inferred."""

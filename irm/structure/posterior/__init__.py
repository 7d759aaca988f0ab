"""What the draws say: edges, equivalence, the updated schema, and the stored file."""

"""The infinite relational model: sampler, evidence and posterior summaries."""

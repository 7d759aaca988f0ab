"""The data as terms over nodes, with their likelihoods and priors."""

"""The sampler for any relations and likelihoods."""

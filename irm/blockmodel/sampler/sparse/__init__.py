"""The degree-corrected sampler for one network of links, at a cost that follows the links."""

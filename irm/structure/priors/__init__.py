"""Priors on graphs: classes, schemas, attributes, rules and tiers."""

"""Chains over partitions: the two samplers, the choice between them, and when to stop."""

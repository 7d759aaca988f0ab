"""Noisy-OR with preventive causes: a signed power for each edge, a background for each variable.

    P(present) = (1 - (1 - background) * product of (1 - power) over present generative parents)
                 * product of (1 - |power|) over present preventive ones, whose power is negative

A draw's "shapes" holds a and b of the backgrounds' Beta prior, then those of |power|, and last the
odds that an edge is preventive.
"""

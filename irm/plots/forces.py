"""Layouts in which what is linked lies close together."""

import numpy as np

from irm.arrays import Floats
from irm.plots.diagram import Points


def by_affinity(links: Floats) -> Points:
    """For a few dozen classes: distances follow how much of their links two classes share."""
    from scipy.sparse.csgraph import shortest_path

    links, count = links + links.T, len(links)
    totals = np.maximum(links.sum(axis=1), 1e-9)
    affinity = links / np.sqrt(np.outer(totals, totals)) * (1 - np.eye(count))
    lengths = (affinity / max(affinity.max(), 1e-9) + 0.02) ** -0.3 * (1 - np.eye(count))
    wanted = shortest_path(np.where(affinity > 0, lengths, 0))
    wanted = np.where(np.isfinite(wanted), wanted, 1.1 * wanted[np.isfinite(wanted)].max() + 0.5)
    # Stress majorisation, from several starts because a few classes easily end in a twist.
    weights = (1 - np.eye(count)) / np.maximum(wanted, 1e-9) ** 2
    inverse = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights)
    points = np.random.default_rng(0).normal(size=(8, count, 2))
    for _ in range(80):
        apart = np.linalg.norm(points[:, :, None] - points[:, None], axis=3)
        pulls = weights * wanted / np.maximum(apart, 1e-9)
        points = inverse @ (pulls.sum(axis=2)[..., None] * points - pulls @ points)
    return _lengthwise(points[(weights * (apart - wanted) ** 2).sum(axis=(1, 2)).argmin()])


def _lengthwise(points: Points) -> Points:
    """Turned so that the longer side lies across, with the first point to the upper left."""
    centred = points - points.mean(axis=0)
    turned = centred @ np.linalg.eigh(centred.T @ centred)[1][:, ::-1]
    return turned * np.where(turned[0] * (-1, 1) < 0, -1, 1)


def by_forces(links: Floats, start: Points) -> Points:
    """For hundreds: links pull, and all push each other apart by their degrees."""
    links = (links + links.T) * (1 - np.eye(len(links)))
    mass = links.sum(axis=1) / max(links.sum(axis=1).mean(), 1e-9) + 0.3
    links = links / max(links.sum(), 1e-9) * mass.sum()
    points, steps = start[:, 0] + 1j * start[:, 1], 150
    for step in range(steps):
        offsets = (points[:, None] - points).astype(np.complex64)
        squares = offsets.real**2 + offsets.imag**2 + np.float32(1e-5)
        push = mass * ((offsets / squares) @ (mass / mass.sum()).astype(np.complex64))
        pull = 6 * (links / squares**0.25)
        held = pull.sum(axis=1) + 0.35 * mass
        move = (push + pull @ points - held * points) / held
        points = points + move * np.minimum(1, 0.3 * (1.02 - step / steps) / (np.abs(move) + 1e-9))
    # A few loosely held ones fly far out, and would leave little room for the rest.
    points -= np.average(points, weights=mass)
    out = np.abs(points) + 1e-9
    rim = np.quantile(out, 0.85)
    points *= np.minimum(out, rim * (1 + 0.25 * np.tanh(4 * (out / rim - 1)).clip(0))) / out
    return _lengthwise(np.column_stack([points.real, points.imag]))


def separated(points: Points, radii: Points, rounds: int = 60) -> Points:
    """Discs that overlap push each other away."""
    least = np.add.outer(radii, radii) * (1 - np.eye(len(radii)))
    yielding = radii**2 / np.add.outer(radii**2, radii**2)
    spots = points[:, 0] + 1j * points[:, 1] + 1e-3 * np.exp(2.4j * np.arange(len(points)))
    for _ in range(rounds):
        offsets = spots[:, None] - spots
        apart = np.maximum(np.abs(offsets), 1e-9)
        overlap = np.maximum(least - apart, 0)
        if overlap.max() < 0.01 * radii.min():
            break
        spots = spots + (offsets * (overlap * yielding / apart)).sum(axis=1)
    return np.column_stack([spots.real, spots.imag])


def filling(points: Points, room: Points) -> Points:
    """Scaled into the room about 0, and stretched by at most a half to use it."""
    low, high = points.min(axis=0), points.max(axis=0)
    scales = room / np.maximum(high - low, 1e-9)
    return (points - (low + high) / 2) * np.minimum(scales, 1.5 * scales.min())

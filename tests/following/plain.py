"""The learner's posterior by brute force. It shares no code with the package."""

import numpy as np
from scipy.special import betaln, entr, gammaln, softmax


def partitions(count):
    found = [()]
    for _ in range(count):
        found = [(*z, k) for z in found for k in range(max(z, default=-1) + 2)]
    return found


def doubt(p):
    return (entr(p) + entr(1 - p)) / np.log(2)


def normal_grid(mean, deviation, points):
    z, weights = np.polynomial.legendre.leggauss(points)
    weights = weights * np.exp(-8 * z**2)
    return mean + 4 * deviation * z, weights / weights.sum()


class Enumeration:
    """Over all partitions of objects 0 to count - 1, and grids of whatever setting is None."""

    def __init__(self, count, alpha=1.0, beta=(1.0, 1.0), noise=0.0, directed=True):
        self.partitions, self.directed = partitions(count), directed
        x, weights = normal_grid(0, 1.5, 40) if alpha is None else (np.log([alpha]), np.ones(1))
        rising = gammaln(np.exp(x) + count) - gammaln(np.exp(x))
        self.prior = np.array(
            [
                weights @ np.exp((max(z) + 1) * x - rising + gammaln(np.bincount(z)).sum())
                for z in self.partitions
            ]
        )
        if beta is None:
            (odds, one), (strength, other) = normal_grid(0, 5, 80), normal_grid(-0.5, 1.5, 12)
            self.a = np.outer(1 + np.exp(odds), np.exp(strength)).ravel()
            self.b = np.outer(1 + np.exp(-odds), np.exp(strength)).ravel()
            shapes = np.outer(one, other).ravel()
        else:
            self.a, self.b, shapes = np.array(beta[:1]), np.array(beta[1:]), np.ones(1)
        if noise is None:
            points, weights = np.polynomial.legendre.leggauss(12)
            self.noise = (points + 1) / 4
            weights = softmax(np.log(weights) + 8 * np.log1p(-self.noise))
        else:
            self.noise, weights = np.array([noise]), np.ones(1)
        self.weights = np.outer(weights, shapes)
        self.blocks = {}

    def key(self, first, second):
        return (first, second) if self.directed else tuple(sorted((first, second)))

    def block(self, tallies):
        """Its pairs' results, summed over which of them are linked: by noise and Beta prior."""
        if tallies not in self.blocks:
            ways, flip = np.ones((len(self.noise), 1)), self.noise[:, None]
            for no, yes in tallies:
                unlinked, linked = flip**yes * (1 - flip) ** no, flip**no * (1 - flip) ** yes
                ways = np.pad(ways * unlinked, ((0, 0), (0, 1))) + np.pad(
                    ways * linked, ((0, 0), (1, 0))
                )
            links = np.arange(len(tallies) + 1)[:, None]
            prior = betaln(self.a + links, self.b + len(tallies) - links) - betaln(self.a, self.b)
            self.blocks[tallies] = ways @ np.exp(prior)
        return self.blocks[tallies]

    def likelihood(self, z, trials):
        tallies, blocks, total = {}, {}, self.weights
        for i, j, value in trials:
            tallies.setdefault(self.key(i, j), [0, 0])[value] += 1
        for (i, j), tally in tallies.items():
            blocks.setdefault(self.key(z[i], z[j]), []).append(tuple(tally))
        for members in blocks.values():
            total = total * self.block(tuple(sorted(members)))
        return total.sum()

    def joint(self, trials):
        return self.prior * [self.likelihood(z, trials) for z in self.partitions]

    def evidence(self, trials):
        return np.log(self.joint(trials).sum() / self.likelihood(self.partitions[-1], trials))

    def predictions(self, trials):
        return [
            self.joint([*trials[:t], (i, j, 1)]).sum() / self.joint(trials[:t]).sum()
            for t, (i, j, _) in enumerate(trials)
        ]

    def bits(self, trials, i, j):
        """The mutual information of the outcome and the partition."""
        joint, lit = self.joint(trials), self.joint([*trials, (i, j, 1)])
        return doubt(lit.sum() / joint.sum()) - joint @ doubt(lit / joint) / joint.sum()

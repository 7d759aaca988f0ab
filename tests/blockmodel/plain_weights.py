"""The robust models written out cell by cell, from docs/model.md. Nothing is integrated exactly.

What the blocks share is drawn from its prior, and each block's parameters run over a grid.
"""

from dataclasses import replace
from functools import cache

import numpy as np
from scipy import stats
from scipy.special import betaln, logsumexp, softmax

from tests.blockmodel import plain

FACTORS = 4.0 ** np.arange(7)


def _shared(size, dimensions):
    """Spread evenly, which is several times as accurate as at random."""
    uniform = stats.qmc.Sobol(2 + dimensions, seed=0).random(size).T
    share, tail = stats.beta(1, 19).ppf(uniform[0]), stats.beta(1, 9).ppf(uniform[1])
    grades = [(1 - share) * tail**g * (1 - tail if g < 6 else 1) for g in range(7)]
    return share[:, None], np.array(grades)[:, :, None], stats.norm.ppf(uniform[2:])


def _counts(cells, relation, nodes, zeros, a, b, corrected, size):
    share, grades, normals = _shared(size, 2 + 2 * nodes)
    shape = np.exp(1 + 2.5 * normals[0])[:, None]
    strengths = np.exp(normals[1] - 1) * normals[2:].reshape(2, nodes, size) * corrected
    means = np.exp(np.linspace(-12, 9, 64))
    hits, misses = a + a * a / (b * shape), 1 + a + b * shape
    odds = means / shape
    grid = softmax(hits * np.log(odds) - (hits + misses) * np.log1p(odds), axis=1)
    typical = np.median([value - zeros for _, _, value in cells]) + 1
    table = []
    for _, (i, j), value in cells:
        x = value - zeros
        own = odds * np.exp(strengths[0, i] + strengths[int(relation.directed), j])[:, None]
        hit, miss = np.log(own / (1 + own)), -shape * np.log1p(own)
        mass = {
            y: np.exp(y * hit + miss - betaln(y + 1, shape) - np.log(y + shape))
            for y in set(x // FACTORS)
        }
        tame = sum(
            g * mass[x // factor] / factor for g, factor in zip(grades, FACTORS, strict=True)
        )
        wild = -np.diff(1 / (1 + np.log1p(np.array([x, x + 1]) / typical)))
        table.append(tame + share * wild)
    return np.array(table), grid, {"share": share[:, 0], "shape": np.log(shape[:, 0])}


def _reals(cells, step, a, b):
    share, grades, _ = _shared(128, 0)
    values = np.array([value for _, _, value in cells])
    distances = abs(values - np.median(values))
    scale = 1.4826 * np.median(distances[distances > 0])
    logs, scores = (own.ravel() for own in np.meshgrid(np.linspace(-9, 4, 36), np.r_[-5:5:41j]))
    precision = np.exp(logs)
    mean, grid = scores / np.sqrt(a * precision), softmax(logs - b * precision - scores**2 / 2)
    table = []
    for x in (values - np.median(values)) / scale:
        own = precision / FACTORS[:, None, None]
        squares = (x - mean) ** 2 + (step / scale) ** 2 / 12
        tame = (grades * np.sqrt(own / (2 * np.pi)) * np.exp(-own * squares / 2)).sum(axis=0)
        table.append((tame + share * stats.cauchy.pdf(np.arcsinh(x)) / np.hypot(1, x)) / scale)
    return np.array(table), grid, {"share": share[:, 0]}


def posterior(data, alpha, a, b, corrected=False, step=0.0, size=2048):
    """Of one network without self-links: by partition, of what blocks share, and log P(data)."""
    (relation,), nodes = data.relations, len(data.domains["n"])
    observed = plain.observations(data, relation)
    cells = [cell for cell in observed if cell[2]]
    zeros = len(cells) < len(observed)
    if relation.likelihood == "poisson":
        table, grid, shared = _counts(cells, relation, nodes, zeros, a, b, corrected, size)
    else:
        table, grid, shared = _reals(cells, step, a, b)

    @cache
    def log_block(rows):
        return np.log((table[list(rows)].prod(axis=0) * grid).sum(axis=1) + 1e-300)

    networks = tuple(replace(n, values=1.0 * (n.values != 0)) for n in relation.networks)
    links = replace(data, relations=(replace(relation, networks=networks, likelihood="bernoulli"),))
    of_links = plain.log_corrected_likelihood if corrected else plain.log_likelihood
    numbered = [(pattern, cell, row) for row, (pattern, cell, _) in enumerate(cells)]
    every, logs = plain.all_partitions(data), []
    for z in every:
        blocks = plain.blocks(data, relation, z, numbered).values()
        weights = sum(log_block(tuple(row for _, row in block)) for block in blocks)
        logs.append(
            weights + plain.log_crp(z[0], alpha) + (of_links(links, z, a, b) if zeros else 0)
        )
    joint = softmax(logs)
    means = {name: joint.sum(axis=0) @ values for name, values in shared.items()}
    return (
        dict(zip(every, joint.sum(axis=1), strict=True)),
        means,
        logsumexp(logs) - np.log(len(joint[0])),
    )

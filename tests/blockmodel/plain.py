"""The model written out cell by cell, slowly, with none of the sampler's machinery."""

import itertools
from collections import defaultdict
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import betaln, gammaln, logsumexp

from irm.relations.data import ObservedNetwork, Relation, RelationalData


def partitions(n):
    found = [(0,)]
    for _ in range(n - 1):
        found = [(*z, k) for z in found for k in range(max(z) + 2)]
    return found


def all_partitions(data):
    return list(itertools.product(*(partitions(len(names)) for names in data.domains.values())))


def canonical(labels):
    seen = {}
    return tuple(seen.setdefault(label, len(seen)) for label in labels)


def network(array, directed=True, unlisted="zero", present=None):
    """From a dense array in which NaN is unobserved."""
    array = np.asarray(array, float)
    cells = np.argwhere(np.ones(array.shape, bool)).astype(np.int32)
    if not directed:
        cells = cells[cells[:, 0] <= cells[:, 1]]
    for mask in (present or {}).values():
        cells = cells[mask[cells].all(axis=1)]
    values = array[tuple(cells.T)]
    unobserved = np.isnan(values)
    listed = ~unobserved & ((values != 0) | (unlisted == "missing"))
    missing = cells[unobserved & (unlisted == "zero")]
    return ObservedNetwork(cells[listed], values[listed], missing, unlisted, present or {})


def dataset(sizes, *relations):
    domains = {name: pd.Index([f"{name}{i}" for i in range(n)]) for name, n in sizes.items()}
    return RelationalData(domains, relations)


def one_network(array, likelihood="bernoulli", directed=True, categories="", **options):
    networks = (network(array, directed, **options),)
    relation = Relation("link", ("n", "n"), networks, likelihood, directed, tuple(categories))
    return dataset({"n": len(array)}, relation)


def observations(data, relation):
    """(pattern of repeated nodes, cell, value) for every observed cell of every network."""
    found = []
    for net in relation.networks:
        values = np.ones(len(net.cells)) if net.values is None else net.values
        stored = dict(zip(map(tuple, net.cells.tolist()), values, strict=True))
        missing = set(map(tuple, net.missing.tolist()))
        for cell in itertools.product(*(range(len(data.domains[d])) for d in relation.domains)):
            nodes = list(zip(relation.domains, cell, strict=True))
            absent = any(d in net.present and not net.present[d][i] for d, i in nodes)
            if absent or cell in missing or (not relation.directed and cell[0] > cell[1]):
                continue
            if cell in stored or net.unlisted == "zero":
                found.append((tuple(map(nodes.index, nodes)), cell, stored.get(cell, 0.0)))
    modelled = {
        pattern for pattern, _, value in found if value or len(set(pattern)) == len(pattern)
    }
    return [entry for entry in found if entry[0] in modelled]


def blocks(data, relation, partition, cells=None):
    classes = dict(zip(data.domains, partition, strict=True))
    grouped = defaultdict(list)
    for pattern, cell, value in observations(data, relation) if cells is None else cells:
        key = [classes[d][i] for d, i in zip(relation.domains, cell, strict=True)]
        if not relation.directed:
            key[:2] = sorted(key[:2])
        grouped[pattern, tuple(key)].append((cell, value))
    return grouped


def log_crp(labels, alpha):
    sizes = np.bincount(labels)
    rising = gammaln(alpha + len(labels)) - gammaln(alpha)
    return len(sizes) * np.log(alpha) + gammaln(sizes).sum() - rising


def log_block(likelihood, x, a, b):
    n, total = len(x), x.sum()
    if likelihood == "bernoulli":
        return betaln(a + total, b + n - total) - betaln(a, b)
    if likelihood == "poisson":
        prior = a * np.log(b) - gammaln(a) - gammaln(x + 1).sum()
        return prior + gammaln(a + total) - (a + total) * np.log(b + n)
    rate = b + 0.5 * (((x - x.mean()) ** 2).sum() + a * n * x.mean() ** 2 / (a + n))
    gamma = gammaln(1 + n / 2) + np.log(b) - (1 + n / 2) * np.log(rate)
    return gamma + 0.5 * np.log(a / (a + n)) - n / 2 * np.log(2 * np.pi)


def dirichlet_prior(relation, values, a, b):
    """b is for the category of unlisted cells, or else the commonest."""
    seen = np.bincount(np.array(values, int), minlength=len(relation.categories))
    implied = 0 if any(net.unlisted == "zero" for net in relation.networks) else seen.argmax()
    others = (seen + 0.5) * (np.arange(len(seen)) != implied)
    return [b if c == implied else a * own / others.sum() for c, own in enumerate(others)]


def log_urn(x, prior):
    """One cell after another, each given those before it."""
    before = [x[:i].count(value) for i, value in enumerate(x)]
    return sum(np.log((prior[int(x[i])] + n) / (sum(prior) + i)) for i, n in enumerate(before))


def log_likelihood(data, partition, a, b):
    total = 0.0
    for relation in data.relations:
        observed = observations(data, relation)
        for (pattern, _), cells in blocks(data, relation, partition, observed).items():
            x = [value for _, value in cells]
            if relation.categories:
                alike = [value for own, _, value in observed if own == pattern]
                total = total + log_urn(x, dirichlet_prior(relation, alike, a, b))
            else:
                total = total + log_block(relation.likelihood, np.array(x), a, b)
    return total


def log_corrected_likelihood(data, partition, a, b, samples=20_000, kappas=None):
    """By plain Monte Carlo over kappa, the weights and, for links, the rates."""
    rng, result = np.random.default_rng(0), 0.0
    for relation in data.relations:
        weights = []
        for side, domain in enumerate(relation.domains):
            kappa = kappas[side] if kappas else 0.25 + np.exp(rng.normal(0.5, 1.5, samples))
            weights.append(rng.gamma(kappa, 1 / kappa, (len(data.domains[domain]), samples)))
        if not relation.directed:
            weights[1] = weights[0]
        logs = np.zeros(samples)
        for (pattern, _), cells in blocks(data, relation, partition).items():
            x = np.array([value for _, value in cells])
            if len(set(pattern)) < len(pattern):
                logs += log_block(relation.likelihood, x, a, b)
                continue
            w = np.array([np.prod([weights[p][i] for p, i in enumerate(c)], 0) for c, _ in cells])
            if relation.likelihood == "poisson":
                logs += x @ np.log(w) + a * np.log(b) - gammaln(a) + gammaln(a + x.sum())
                logs -= gammaln(x + 1).sum()
                logs -= (a + x.sum()) * np.log(b + w.sum(0))
            else:
                # Expand the product of (1 - exp(-w rate)) over the links; each part is conjugate.
                links, rest = w[x > 0], b + w[x == 0].sum(0)
                parts = sum(
                    (-1) ** sum(chosen) * (b / (rest + np.array(chosen) @ links)) ** a
                    for chosen in itertools.product((0, 1), repeat=len(links))
                )
                logs += np.log(np.maximum(parts, 1e-300))
        result += logsumexp(logs) - np.log(samples)
    return result


def posterior(data, alpha, beta, corrected=False, **more):
    likelihood = partial(log_corrected_likelihood, **more) if corrected else log_likelihood
    every = all_partitions(data)
    logs = np.array([likelihood(data, z, *beta) + sum(log_crp(c, alpha) for c in z) for z in every])
    return dict(zip(every, np.exp(logs - logsumexp(logs)), strict=True))

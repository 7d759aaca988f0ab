"""A written or learned schema as the prior on graphs."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.special import gammaln

from irm.arrays import Floats, Ints
from irm.errors import InputError
from irm.remarks import remark
from irm.schemas.model import ABSENT, MAX_LEARNED_MEMBERSHIP, ClassGraph, Counts
from irm.structure.arrays import IMPOSSIBLE
from irm.structure.priors.attributes import Attributes
from irm.structure.priors.graph_prior import Doubtful, GraphPrior
from irm.structure.priors.placement import Placements
from irm.structure.priors.rules import variable_number

#: A written arc's probability is the mean of a Beta prior that is worth so many pairs.
WRITTEN_WEIGHT = 2.0
#: In a time series, the Beta prior of an arc's edges at any lag but 1.
OTHER_LAGS = (0.25, 1.75)
MAX_SCHEMA_CLASSES = 64
#: By variable, the number of a class and its probability.
Members = dict[int, tuple[int, float]]


def schema_prior(
    schema: ClassGraph,
    placements: Placements,
    assigned: Mapping[str, Any] | None = None,
    attributes: Attributes | None = None,
) -> GraphPrior:
    if not schema.directed:
        raise InputError(
            f"The schema {schema.name} is undirected, so it cannot be a prior on causal graphs. "
            "Fit its networks with --directed."
        )
    names, known = placements.variables, schema.memberships
    fixed = {
        variable_number(name, names, "classes"): (schema.class_number(label), 1.0)
        for name, label in (assigned or {}).items()
    }
    recalled = {n: known[name] for n, name in enumerate(names) if name in known and n not in fixed}
    for number, (label, _) in (recalled | fixed).items():
        if schema.classes[label].hidden:
            raise InputError(
                f"{names[number]} has a column, but its class {schema.names[label]} is hidden. "
                "Leave the column out (--ignore), or take `hidden = true` out of the schema."
            )
    if not placements.hidden:
        count = len(fixed) + len(recalled)
        remark(f"The schema {schema.name} knows the class of {count} of {len(names)} variables.")
    attributes = attributes or Attributes.none(len(names))
    if schema.counts is None:
        prior = _written(schema, placements, recalled | fixed, attributes)
    else:
        prior = _learned(schema, schema.counts, placements, recalled, fixed, attributes)
    is_hidden = np.arange(len(names)) >= placements.recorded
    takes_hidden = np.array([schema.classes[label].hidden for label in prior.schema_classes], bool)
    prior.affinity[:, :-1][is_hidden[:, None] != takes_hidden] = IMPOSSIBLE
    return prior


def _written(
    schema: ClassGraph, placements: Placements, members: Members, attributes: Attributes
) -> GraphPrior:
    count, used = len(placements.variables), np.arange(len(schema.classes))
    _check_closed(schema, [label for label, p in members.values() if p == 1], placements.recorded)
    sizes = np.arange(count + 1)
    affinity = _affinity(members, count, used, np.full(len(used), 1 / len(used)))
    stated = attributes.stated(schema, used.tolist())
    affinity[:, :-1] += attributes.binding_score(stated)
    shapes = np.tile(attributes.plain_shapes, (len(used) + 1, 1))
    shapes[:-1] *= np.isnan(stated)
    extra = [WRITTEN_WEIGHT * np.array([schema.probability, 1 - schema.probability])]
    allowed = schema.status != ABSENT
    extra += [np.array([OTHER_LAGS[0] * allowed, np.full(allowed.shape, OTHER_LAGS[1])])]
    return GraphPrior(
        placements,
        np.array([(1.0, 1.0), (0.0, 0.0), (0.0, 0.0)]),
        np.array([_written_sizes(c.size, c.exponent, sizes) for c in schema.classes]),
        affinity,
        np.array(extra[:1] + extra[1:] * placements.lags),
        attributes,
        shapes,
        binding=True,
        schema_classes=used.tolist(),
    )


def _learned(
    schema: ClassGraph,
    counts: Counts,
    placements: Placements,
    recalled: Members,
    fixed: Members,
    attributes: Attributes,
) -> GraphPrior:
    count = len(placements.variables)
    seen = np.array([max(len(c.members), 1) for c in schema.classes])
    largest = np.argsort(-seen, kind="stable")[:MAX_SCHEMA_CLASSES]
    used = np.union1d(largest, [label for label, _ in (recalled | fixed).values()]).astype(int)
    shares = seen[used] / (seen[used].sum() + counts.alpha)
    recalled = {n: (label, min(p, MAX_LEARNED_MEMBERSHIP)) for n, (label, p) in recalled.items()}
    by_name, affinity = (_affinity(members, count, used, shares) for members in (recalled, fixed))
    extra = np.zeros((placements.lags + 1, 2, len(used), len(used)))
    extra[0] = np.array([counts.links, counts.pairs - counts.links])[:, used[:, None], used]
    shapes = np.tile(attributes.plain_shapes, (len(used) + 1, 1))
    shapes[:-1] += np.nan_to_num(attributes.stated(schema, used.tolist()))
    plain_sizes = _learned_sizes(np.ones(len(used)), counts.alpha, count)
    return GraphPrior(
        placements,
        np.repeat([[counts.alpha], [counts.beta[0]], [counts.beta[1]]], 2, axis=1),
        _learned_sizes(seen[used], counts.alpha, count),
        affinity if counts.doubt else affinity + by_name,
        extra,
        attributes,
        shapes,
        can_open=True,
        schema_classes=used.tolist(),
        doubtful=Doubtful(counts.doubt, by_name, plain_sizes) if counts.doubt else None,
    )


def _affinity(members: Members, count: int, used: Ints, shares: Floats) -> Floats:
    """Scaled by the class's share, so that a variable alone has just the stated probability."""
    affinity = np.zeros((count, len(used) + 1))
    for number, (label, probability) in members.items():
        place = int(np.searchsorted(used, label))
        affinity[number] = _log((1 - probability) / max(1 - shares[place], 1e-12))
        affinity[number, place] = _log(probability / shares[place])
    return affinity


def _log(value: float) -> float:
    return math.log(value) if value > 0 else IMPOSSIBLE


def _learned_sizes(seen: Floats, alpha: float, count: int) -> Floats:
    """The restaurant process, going on. The first class bears its constant."""
    sizes = gammaln(seen[:, None] + np.arange(count + 1)) - gammaln(seen[:, None])
    sizes[0] += gammaln(seen.sum() + alpha) - gammaln(seen.sum() + alpha + count)
    return sizes


def _written_sizes(closed: int | None, exponent: float, sizes: Ints) -> Floats:
    """The power law, times the ways to share out labels. An open class may have no variable in
    the data, at the weight of one."""
    if closed is not None:
        return IMPOSSIBLE * np.abs(sizes - float(closed))
    return gammaln(sizes + 1) - exponent * np.log(np.maximum(sizes, 1))


def _check_closed(schema: ClassGraph, certain: list[int], nodes: int) -> None:
    places, recorded = 0, [known for known in schema.classes if not known.hidden]
    for label, known in enumerate(schema.classes):
        if known.size is not None and certain.count(label) > known.size:
            raise InputError(
                f"Class {known.name} is closed at {known.size}, but {certain.count(label)} "
                "variables are assigned to it."
            )
        places += 0 if known.hidden else known.size or certain.count(label)
    if places > nodes or (places < nodes and all(known.size for known in recorded)):
        raise InputError(
            f"The closed classes of {schema.name} and the assigned variables take {places} "
            f"places, but there are {nodes} variables."
        )

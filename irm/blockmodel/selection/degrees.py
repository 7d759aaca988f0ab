"""What the nodes' degrees say about which model is needed, given a partition or none."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import kl_div, rel_entr

from irm.arrays import Floats
from irm.blockmodel.posterior.agreement import Labels, overlap
from irm.relations.data import RelationalData
from irm.relations.sampling import linked_cells

#: Classes that gain under this share of the log loss, in the sample, predict like one class.
NEGLIGIBLE = 0.01
#: A class is more than a stratum of degree if its links gain this share of the nats that it takes
#: to name its members, and so many more. Nodes that join a class for its noise gain far less.
NAMING_SHARE, CHANCE_GAIN = 0.5, 20.0


def variation(data: RelationalData, partition: Labels | None = None) -> float:
    """The coefficient of variation of degrees within classes, beyond that of chance.

    It is the highest of any position of any network, in its nodes' links or their total counts.
    """
    classes, highest = _by_domain(data, partition), 0.0
    for relation, network in linked_cells(data):
        ends, values = list(network.cells.T), network.values
        if not relation.directed:
            ends[:2] = [network.cells[:, :2].T.ravel()] * 2
        for domain, nodes in zip(relation.domains, ends, strict=True):
            own = classes[domain]
            highest = max(highest, _excess(np.bincount(nodes, minlength=len(own)), own, 1.0))
            if values is not None and len(values):
                totals = np.bincount(nodes, np.resize(values, len(nodes)), len(own))
                highest = max(highest, _excess(totals, own, (values**2).sum() / values.sum()))
    return highest


def only_sorts_degrees(data: RelationalData, partition: Labels) -> bool:
    """Whether the links between these classes are what their nodes' degrees alone predict.

    Gamma weights have light tails, and hubs cannot link twice. So on a random network with heavy
    tails the corrected model makes classes of nodes of like degree, which say nothing more.
    """
    if any(not r.holds.binary or len(r.domains) != 2 for r in data.relations):
        return False
    classes = _by_domain(data, partition)
    for relation, network in linked_cells(data):
        if not len(cells := network.cells):
            continue
        ends = cells.T if relation.directed else np.hstack([cells.T, cells.T[::-1]])
        own = [classes[domain][nodes] for domain, nodes in zip(relation.domains, ends, strict=True)]
        strata = [(2 * np.log2(np.bincount(nodes)[nodes])).astype(np.int64) for nodes in ends]
        pairs = math.prod(len(classes[domain]) for domain in relation.domains)
        loss = ends.shape[1] * math.log(math.e * pairs / ends.shape[1])
        if _gains(own, [0 * stratum for stratum in strata]).sum() > NEGLIGIBLE * loss:
            return False
        gains = _gains(own, strata)
        for axis, domain in enumerate(relation.domains):
            sizes, gain = np.bincount(classes[domain]), gains.sum(axis=1 - axis)
            naming = sizes - rel_entr(sizes, sizes.sum())
            if (gain > NAMING_SHARE * naming[: len(gain)] + CHANCE_GAIN).any():
                return False
    return True


def _gains(classes: list[Labels], strata: list[Labels]) -> Floats:
    """By block, the log likelihood that it gains over what the links between strata predict."""
    shares: list[Floats] = []
    for pair in zip(classes, strata, strict=True):
        shared = overlap(*pair)
        shares.append(shared / np.maximum(shared.sum(axis=0), 1))
    return kl_div(overlap(*classes), shares[0] @ overlap(*strata) @ shares[1].T)


def _by_domain(data: RelationalData, partition: Labels | None) -> dict[str, Labels]:
    bounds = np.cumsum([len(nodes) for nodes in data.domains.values()])
    classes = np.zeros(bounds[-1], np.uint8) if partition is None else partition
    return dict(zip(data.domains, np.split(classes, bounds[:-1]), strict=True))


def _excess(degrees: NDArray[Any], classes: Labels, chance: float) -> float:
    """`chance` is the variance that chance alone gives, over the mean."""
    means = (np.bincount(classes, degrees) / np.maximum(1, np.bincount(classes)))[classes]
    beyond = np.sum((degrees - means) ** 2 - chance * means)
    return math.sqrt(beyond / np.sum(means**2)) if beyond > 0 else 0.0

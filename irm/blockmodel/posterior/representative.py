"""The classes that a fit reports for a domain: the draws' consensus, unless that is only noise."""

import math
from collections.abc import Sequence
from statistics import median_low

import numpy as np

from irm.arrays import Floats, Ints
from irm.blockmodel.model.arrays import Record
from irm.blockmodel.posterior.agreement import Labels
from irm.blockmodel.posterior.consensus import consensus, share_agreeing
from irm.blockmodel.posterior.convergence import STABLE, stability_of
from irm.chains import Run
from irm.probability.restaurant import log_class, log_counts
from irm.relations.data import RelationalData

#: Classes need this Bayes factor over one class. Fewer nodes than so many could hardly give it,
#: and keep the best guess.
LEAST_EVIDENCE, FEWEST_JUDGED = 3.0, 20
#: If no class of a table's rows is stable, they must agree with the draws on this share of the
#: nodes more than one class does.
LEAST_GAIN = 0.1


def representative(
    data: RelationalData, run: Run, domain: Record, draws: Sequence[Labels]
) -> tuple[Ints, Floats]:
    """Each node's class, and the share of draws that put it there."""
    classes, shares = consensus(draws)
    if len(classes) < FEWEST_JUDGED or not classes.any():
        return classes, shares
    one = np.zeros_like(classes)
    if _lacks_evidence(run, domain, draws):
        return one, share_agreeing(draws, one)
    # Without a second position, a class for each node fits noise as well as one class does. So
    # the draws wander between the two, and seldom have one.
    if all(len(relation.domains) == 1 for relation in data.relations):
        of_one, stability = share_agreeing(draws, one), stability_of(classes, draws)
        if (shares - of_one).mean() < LEAST_GAIN and stability.max() < STABLE:
            return one, of_one
    return classes, shares


def _lacks_evidence(run: Run, domain: Record, draws: Sequence[Labels]) -> bool:
    """The prior favours several classes by five to one or so: on noise most draws may have two."""
    stops = np.cumsum([len(chain.draws) for chain in run.chains])
    by_chain = np.split(np.array([not draw.any() for draw in draws]), stops[:-1])
    # Most chains must say so, since one that missed the classes may stay in one for good.
    share, nodes = median_low(own.mean() for own in by_chain if len(own)), len(draws[0])
    fixed = None if domain["infer"] else float(domain["alpha"])
    prior = math.exp(log_class(nodes) + log_counts(nodes, [1], fixed)[0])
    return bool(share and (1 - share) * prior < LEAST_EVIDENCE * share * (1 - prior))

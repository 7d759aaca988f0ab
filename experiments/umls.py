"""Medical concepts and the predicates between them, against their semantic groups."""

import irm
from irm.chains import Workers

from . import _kemp


def run(seed: int, workers: Workers) -> irm.Finding:
    dataset = irm.datasets.load("umls")
    fit = _kemp.fit(dataset, seed, workers)
    claim = _kemp.labels_claim(
        "The classes follow the published semantic groups: at least half of the concepts are in "
        "the group that is commonest among their classmates.",
        fit.crosstab(dataset.labels),
        least=0.5,
    )
    figure = fit.plot("matrix", _kemp.busiest_relations(dataset, fit, 12))
    return _kemp.finding("UMLS: a medical ontology", dataset, fit, figure, [claim])

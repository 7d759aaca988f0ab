"""Medical concepts and the predicates between them, against their semantic groups."""

import irm
from irm.chains import Workers

from . import _kemp


def run(seed: int, workers: Workers) -> irm.Finding:
    dataset = irm.datasets.load("umls")
    fit = _kemp.fit(dataset, seed, workers)
    scores = fit.compare(dataset.labels)
    claim = irm.Claim(
        "The classes follow the published semantic groups: most concepts are in their class's "
        f"commonest group ({scores['purity']:.0%}; adjusted Rand index "
        f"{scores['adjusted_rand']:.2f}).",
        scores["purity"] > 0.5,
    )
    figure = fit.plot("matrix", _kemp.busiest_relations(dataset, fit, 12))
    return _kemp.finding("UMLS: a medical ontology", dataset, fit, figure, [claim])

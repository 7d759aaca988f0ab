"""Alyawarra kinship terms, against the four kinship sections."""

import irm
from irm.chains import Workers

from . import _kemp


def run(seed: int, workers: Workers) -> irm.Finding:
    dataset = irm.datasets.load("alyawarra")
    fit = _kemp.fit(dataset, seed, workers)
    claim = _kemp.labels_claim(
        "The classes divide the four kinship sections, which the model never sees: at least 95% of "
        "people are in the section that is commonest among their classmates.",
        fit.crosstab(dataset.labels),
        least=0.95,
    )
    figure = fit.plot("matrix", _kemp.busiest_relations(dataset, fit, 12))
    return _kemp.finding("Alyawarra kinship", dataset, fit, figure, [claim])

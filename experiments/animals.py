"""Animals and their features, sorted into classes together."""

import irm
from irm.chains import Workers

from . import _kemp


def run(seed: int, workers: Workers) -> irm.Finding:
    dataset = irm.datasets.load("animals")
    fit = _kemp.fit(dataset, seed, workers)
    return _kemp.finding("Animals and features", dataset, fit, fit.plot("matrix"))

"""Countries, their interactions and their features, sorted into classes together."""

import irm
from irm.chains import Workers

from . import _kemp


def run(seed: int, workers: Workers) -> irm.Finding:
    dataset = irm.datasets.load("nations")
    fit = _kemp.fit(dataset, seed, workers)
    figure = fit.plot("matrix", ["has", *_kemp.busiest_relations(dataset, fit, 6)])
    return _kemp.finding("Nations: relations and features", dataset, fit, figure)

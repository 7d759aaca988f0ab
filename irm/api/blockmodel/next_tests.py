"""Ranking a fit's untested pairs by what their outcome would teach."""

from typing import Any

import numpy as np
import pandas as pd

from irm.blockmodel.posterior.consensus import spaced
from irm.blockmodel.posterior.draws import BlockPosterior
from irm.blockmodel.posterior.predictive import Query, predict
from irm.errors import InputError
from irm.information import entropy, rank_tests
from irm.relations.queries.pairs import read_pairs
from irm.relations.queries.untested import untested_pairs

#: Pairs times draws. Past it the draws are thinned, but not to fewer than `_LEAST_DRAWS`.
_WORK = 200_000_000
_LEAST_DRAWS = 50


def next_tests(fit: BlockPosterior, pairs: Any, relation: str | None) -> pd.DataFrame:
    data = fit.data
    asked = untested_pairs(data, relation) if pairs is None else read_pairs(pairs, data, relation)
    if pairs is None and not len(asked.frame):
        raise InputError(
            "The fit has observed every pair, so none is left to test. If the pairs that your "
            "file does not list are untested, fit it with --unlisted missing."
        )
    rows = {r: np.flatnonzero(asked.relations == r) for r in np.unique(asked.relations).tolist()}
    queries = [
        Query(r, asked.cells[own, : len(data.relations[r].domains)]) for r, own in rows.items()
    ]
    draws = spaced(fit.run.draws, max(_LEAST_DRAWS, _WORK // max(len(asked.frame), 1)))
    probability, summed_entropy = np.zeros((2, len(asked.frame)))
    for draw in draws:
        answers = predict(data, fit.job.layout, [draw], queries)
        for own, answer in zip(rows.values(), answers, strict=True):
            probability[own] += answer.probability
            summed_entropy[own] += entropy(answer.probability)
    tests = asked.frame.rename(columns={name: f"given_{name}" for name in ("probability", "bits")})
    return rank_tests(tests, probability / len(draws), summed_entropy / len(draws))

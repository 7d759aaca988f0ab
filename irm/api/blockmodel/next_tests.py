"""Ranking a fit's untested pairs by what their outcome would teach."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import entr

from irm.arrays import Floats
from irm.blockmodel.posterior.consensus import spaced
from irm.blockmodel.posterior.draws import BlockPosterior
from irm.blockmodel.posterior.predictive import Prediction, Query, predict
from irm.errors import InputError
from irm.information import rank_tests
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
    probability, mean_entropy, whole = np.zeros((3, len(asked.frame)))
    means: list[Any] = [0.0] * len(rows)
    for draw in draws:
        answers = predict(data, fit.job.layout, [draw], queries)
        for place, (own, answer) in enumerate(zip(rows.values(), answers, strict=True)):
            chances = _outcomes(answer)
            means[place] += chances / len(draws)
            mean_entropy[own] += entr(chances).sum(axis=1) / len(draws)
    for (r, own), chances in zip(rows.items(), means, strict=True):
        probability[own] = chances.max(axis=1) if data.relations[r].categories else chances[:, 1]
        whole[own] = entr(chances).sum(axis=1)
    tests = asked.frame.rename(columns={name: f"given_{name}" for name in ("probability", "bits")})
    return rank_tests(tests, probability, mean_entropy, whole)


def _outcomes(answer: Prediction) -> Floats:
    """By cell, the probability of each category, or else of no link and of a link."""
    if answer.chances.size:
        return np.nan_to_num(answer.chances)
    linked = np.clip(answer.probability, 0.0, 1.0)
    return np.column_stack([1 - linked, linked])

"""Tables of a fit's pairs: what it predicts of them, and what testing them would teach."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import entr

from irm.arrays import Floats, Ints
from irm.blockmodel.posterior.consensus import spaced
from irm.blockmodel.posterior.predictive import Prediction, Query
from irm.blockmodel.posterior.view_predictions import in_parts, predict_cells
from irm.blockmodel.sampler.job import Job
from irm.chains import Run
from irm.errors import InputError
from irm.information import rank_tests
from irm.relations.categories import chance_columns, scores_of
from irm.relations.data import Relation
from irm.relations.queries.pairs import Pairs, read_pairs
from irm.relations.queries.untested import untested_pairs

#: Pairs times draws. Past it the draws are thinned, but not to fewer than `_LEAST_DRAWS`.
_WORK = 200_000_000
_LEAST_DRAWS = 50


def predictions(
    job: Job, run: Run, asked: Pairs, newcomers: Mapping[str, pd.DataFrame] | None
) -> pd.DataFrame:
    parts = list(_queries(job, asked))
    answers = predict_cells(job, run.draws, [query for _, query in parts], newcomers)
    relations = [job.data.relations[query.relation] for _, query in parts]
    valued = not all(relation.holds.binary or relation.categories for relation in relations)
    tables = [
        pd.DataFrame(_columns(relation, answer, valued), rows)
        for (rows, _), relation, answer in zip(parts, relations, answers, strict=True)
    ]
    table = pd.concat(tables).sort_index() if tables else pd.DataFrame({"probability": []})
    added = {name: column.to_numpy() for name, column in table.items()}
    taken = {name: f"given_{name}" for name in added}
    return asked.frame.rename(columns=taken).assign(**added)


def _queries(job: Job, asked: Pairs) -> Iterator[tuple[Ints, Query]]:
    """One for each relation, with its rows."""
    for r in np.unique(asked.relations).tolist():
        rows = np.flatnonzero(asked.relations == r)
        yield rows, Query(r, asked.cells[rows, : len(job.data.relations[r].domains)])


def _columns(relation: Relation, answer: Prediction, valued: bool) -> dict[str, Any]:
    """With `valued`, some relation among those asked about has counts or real values."""
    if not relation.categories:
        return {"probability": answer.probability} | ({"mean": answer.mean} if valued else {})
    mean = {"mean": answer.chances @ scores_of(relation)} if relation.holds.ordered else {}
    columns = chance_columns(relation, answer.chances)
    return (
        {"category": columns["category"], "probability": answer.chances.max(axis=1)}
        | mean
        | columns
    )


def next_tests(job: Job, run: Run, pairs: Any, relation: str | None) -> pd.DataFrame:
    data = job.data
    asked = untested_pairs(data, relation) if pairs is None else read_pairs(pairs, data, relation)
    if pairs is None and not len(asked.frame):
        raise InputError(
            "The fit has observed every pair, so none is left to test. If the pairs that your "
            "file does not list are untested, fit it with --unlisted missing."
        )
    draws = spaced(run.draws, max(_LEAST_DRAWS, _WORK // max(len(asked.frame), 1)))
    probability, mean_entropy, whole = np.zeros((3, len(asked.frame)))
    for rows, query in _queries(job, asked):
        for part, answers in in_parts(job, draws, query):
            own, total, count = rows[part], np.zeros(()), 0
            for chances in map(_outcomes, answers):
                total, count = total + chances, count + 1
                mean_entropy[own] += entr(chances).sum(axis=1)
            mean_entropy[own] /= count
            mean, named = total / count, data.relations[query.relation].categories
            probability[own] = mean.max(axis=1) if named else mean[:, 1]
            whole[own] = entr(mean).sum(axis=1)
    tests = asked.frame.rename(columns={name: f"given_{name}" for name in ("probability", "bits")})
    return rank_tests(tests, probability, mean_entropy, whole)


def _outcomes(answer: Prediction) -> Floats:
    """By cell, the probability of each category, or else of no link and of a link."""
    if answer.chances.size:
        return np.nan_to_num(answer.chances)
    linked = np.clip(answer.probability, 0.0, 1.0)
    return np.column_stack([1 - linked, linked])

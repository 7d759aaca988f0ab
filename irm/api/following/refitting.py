"""A learner for the degree-corrected model, which fits afresh after each new result."""

import math
from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from irm.api.blockmodel.result import Fit
from irm.api.blockmodel.run import fit
from irm.arrays import Floats
from irm.blockmodel.posterior.predictive import Query, by_draw
from irm.following.null import NullModel
from irm.following.settings import Assumptions
from irm.following.sorting import Sorting, sort_objects
from irm.information import entropy

_DRAWS = 500


class Refitter:
    noise = 0.0

    def __init__(
        self,
        assumed: Assumptions,
        rng: np.random.Generator,
        effort: float,
        pause: Callable[[], None],
    ) -> None:
        self.assumed, self.rng, self.effort, self.pause = assumed, rng, effort, pause
        self.results: dict[tuple[int, int], int] = {}
        self.objects, self.log_marginal = 0, 0.0
        # Here beta is the prior on rates, which the null model does not have.
        self._null = NullModel(Assumptions())
        self._fit = self._fitted([(0, 1, math.nan)])

    @property
    def evidence(self) -> float:
        return self.log_marginal - self._null.log_marginal

    def sort(self) -> Sorting:
        classes = np.array([draw["partition"] for draw in self._fit._posterior.run.draws], np.int16)
        weights = np.full(len(classes), 1 / len(classes))
        return sort_objects(classes.take(self._places(), axis=1), weights, self.effort)

    def forecast(self, pairs: ArrayLike) -> tuple[Floats, Floats]:
        asked = np.array(pairs).reshape(-1, 2)
        seen = (asked >= 0) & (asked < self.objects)
        cells = np.where(seen, np.append(self._places(), 0)[asked * seen], [-1, -2])
        query, draws = Query(0, cells.astype(np.int32)), self._fit._posterior.run.draws
        sums = np.zeros((2, len(asked)))
        for (answer,) in by_draw(self._fit.data, self._fit._posterior.job.layout, draws, [query]):
            sums += np.array([answer.probability, entropy(answer.probability)]) / len(draws)
        for row, (source, target) in enumerate(asked.tolist()):
            if (known := self._known(source, target)) is not None:
                sums[:, row] = known, 0.0
        return sums[0], sums[1]

    def predict(self, source: int, target: int) -> float:
        known = self._known(source, target)
        return float(self.forecast([(source, target)])[0][0] if known is None else known)

    def observe(self, source: int, target: int, lit: int) -> float:
        self.pause()
        chance = self.predict(source, target)
        if self._known(source, target) is None:
            self.results[source, target] = lit
            self.objects = max(self.objects, source + 1, target + 1)
            self.log_marginal += math.log(max(chance if lit else 1 - chance, 1e-300))
            self._null.observe(0, 0, lit)
            self._fit = self._fitted([(*pair, value) for pair, value in self.results.items()])
        return chance

    def _known(self, source: int, target: int) -> int | None:
        reverse = None if self.assumed.directed else self.results.get((target, source))
        return self.results.get((source, target), reverse)

    def _places(self) -> np.ndarray:
        (nodes,) = self._fit.data.domains.values()
        return np.asarray(nodes.get_indexer(list(map(str, range(self.objects)))))

    def _fitted(self, rows: list[tuple[int, int, float]]) -> Fit:
        return fit(
            pd.DataFrame(rows, columns=["source", "target", "value"]),
            directed=self.assumed.directed,
            unlisted="missing",
            degree_corrected=True,
            alpha=self.assumed.alpha,
            beta=self.assumed.beta,
            chains=1,
            draws=math.ceil(_DRAWS * self.effort),
            seed=int(self.rng.integers(2**31)),
            jobs=1,
        )

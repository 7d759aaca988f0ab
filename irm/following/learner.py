"""The posterior after each test, by sequential Monte Carlo with moves (Gilks and Berzuini 2001).

Nothing here depends on a later test, not even the number of particles.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from irm.arrays import Floats
from irm.following import kernels
from irm.following.null import NullModel
from irm.following.settings import Assumptions, draw_settings
from irm.following.sorting import Sorting, resample, sort_objects
from irm.following.state import ALPHA, NOISE, NONE, Particles, Tests, empty_particle
from irm.following.trials import MAX_OBJECTS
from irm.information import entropy

#: With fixed settings and no noise, up to this many partitions (9 objects) are enumerated.
_ALL_PARTITIONS = 22_000
#: Particles times objects, and the bounds on the particles.
_BUDGET, _FEWEST, _MOST = 48_000, 1000, 8000
#: Particles are resampled and moved when their effective share falls below this.
_EFFECTIVE = 0.7
#: Particles times pairs in one call of a kernel, so that Ctrl-C takes effect soon.
_AT_ONCE = 1_000_000


class Learner:
    """Objects are numbered from 0 as they are first tested."""

    def __init__(
        self,
        assumed: Assumptions,
        rng: np.random.Generator,
        effort: float = 1.0,
        pause: Callable[[], None] = lambda: None,
    ) -> None:
        self.assumed, self.rng, self.effort, self.pause = assumed, rng, effort, pause
        self.inferred = assumed.alpha is None, assumed.beta is None, assumed.noise is None
        #: Whether the particles are all the partitions, with their exact weights.
        self.exact = not any(self.inferred) and assumed.noise == 0
        #: The number of each tested pair.
        self.pairs: dict[tuple[int, int], int] = {}
        none = np.zeros((0, 2), np.int64)
        incident = np.zeros((MAX_OBJECTS, 2 * MAX_OBJECTS), np.int64)
        self.tests = Tests(none, none, incident, np.zeros(0, np.int64), assumed.directed)
        count = 1 if self.exact else self._wanted()
        self.particles = Particles(
            np.zeros((count, 0), np.int16),
            np.zeros((count, 0), np.int8),
            draw_settings(assumed, count, rng),
        )
        self.weights = np.full(count, 1 / count)
        self.log_marginal, self._null, self._unmoved = 0.0, NullModel(assumed), 0

    @property
    def objects(self) -> int:
        return len(self.tests.degrees)

    @property
    def evidence(self) -> float:
        """The log Bayes factor for classes, against each object being a class of its own."""
        return self.log_marginal - self._null.log_marginal

    @property
    def noise(self) -> float:
        return float(self.weights @ self.particles.settings[:, NOISE])

    def sort(self) -> Sorting:
        return sort_objects(self.particles.classes, self.weights, self.effort)

    def forecast(self, pairs: ArrayLike) -> tuple[Floats, Floats]:
        """Each test's chance of lighting up, and its mean entropy given a particle."""
        asked = np.array(pairs, np.int64, order="C").reshape(-1, 2)
        asked[asked >= self.objects] = NONE
        sums, table = np.zeros((len(asked), 2)), np.zeros((self.objects + 2, self.objects + 2, 2))
        work = empty_particle(self.tests)
        kernels.forecast(self.tests, self.particles, work, self.weights, asked, table, sums)
        noise_entropy = self.weights @ entropy(self.particles.settings[:, NOISE])
        for row, (source, target) in enumerate(asked.tolist()):
            if (source, target) in self.pairs:
                sums[row] = self.predict(source, target), noise_entropy
        return np.minimum(sums[:, 0], 1.0), sums[:, 1]

    def predict(self, source: int, target: int) -> float:
        """The chance that this test would light up. It changes nothing."""
        pair = self.pairs.get((source, target))
        if pair is None:
            return float(self.forecast([(source, target)])[0][0])
        if self.assumed.noise == 0:
            return float(self.tests.results[pair, 1] > 0)
        noise = self.particles.settings[:, NOISE]
        return float(self.weights @ np.where(self.particles.links[:, pair], 1 - noise, noise))

    def observe(self, source: int, target: int, lit: int) -> float:
        """Learn from a test, and return the chance that it had of lighting up.

        Without noise, a repeated test is taken to agree with the first.
        """
        self.pause()
        pair = self.pairs.get((source, target))
        if pair is not None and self.assumed.noise == 0:
            return self.predict(source, target)
        while self.objects <= max(source, target):
            self._add_object()
        pair = self._add_pair(source, target) if pair is None else pair
        chances, work = np.empty(len(self.weights)), empty_particle(self.tests)
        kernels.observe(self.tests, self.particles, work, pair, lit, self.exact, chances, self.rng)
        predicted = min(float(self.weights @ chances), 1.0)
        dark_before, lit_before = self.tests.results[pair]
        self._null.observe(dark_before, lit_before, lit)
        self.tests.results[pair, lit] += 1
        self.weights *= np.maximum(chances if lit else 1 - chances, 1e-300)
        self.log_marginal += math.log(self.weights.sum())
        self.weights /= self.weights.sum()
        if not self.exact:
            self._keep_diverse()
        return predicted

    def _wanted(self) -> int:
        return math.ceil(self.effort * min(max(_BUDGET / max(self.objects, 1), _FEWEST), _MOST))

    def _add_object(self) -> None:
        """It gets no class until its first test, unless all partitions are kept."""
        if self.exact:
            options = self.particles.classes.max(axis=1, initial=NONE) + 2
            self.exact = bool(options.sum() <= _ALL_PARTITIONS * self.effort)
            if not self.exact:
                self._resample()
        chosen = np.full(len(self.weights), NONE)
        if self.exact:
            parents = np.repeat(np.arange(len(options)), options)
            chosen = np.arange(len(parents)) - (options.cumsum() - options)[parents]
            self.particles = self.particles.take(parents)
            sizes = (self.particles.classes == chosen[:, None]).sum(axis=1)
            alpha = self.particles.settings[0, ALPHA]
            self.weights = self.weights[parents] * np.where(sizes, sizes, alpha)
            self.weights /= self.objects + alpha
        classes = np.column_stack([self.particles.classes, chosen.astype(np.int16)])
        self.particles = self.particles._replace(classes=np.ascontiguousarray(classes))
        self.tests = self.tests._replace(degrees=np.append(self.tests.degrees, 0))

    def _add_pair(self, source: int, target: int) -> int:
        tests, pair = self.tests, len(self.tests.ends)
        self.pairs[source, target] = pair
        if not tests.directed:
            self.pairs[target, source] = pair
        for node in (source, target):
            tests.incident[node, tests.degrees[node]] = pair
            tests.degrees[node] += 1
        self.tests = tests._replace(
            ends=np.vstack([tests.ends, (source, target)]),
            results=np.vstack([tests.results, (0, 0)]),
        )
        links = np.full((len(self.weights), pair + 1), NONE, np.int8)
        links[:, :pair] = self.particles.links
        self.particles = self.particles._replace(links=links)
        return pair

    def _resample(self) -> None:
        chosen = resample(self.weights, self._wanted(), self.rng.random())
        self.particles = self.particles.take(chosen)
        self.weights = np.full(len(chosen), 1 / len(chosen))

    def _keep_diverse(self) -> None:
        """Rejuvenate the particles by MCMC: now and then, and more after a surprising result."""
        effective = 1 / (self.weights @ self.weights) / len(self.weights)
        self._unmoved += 1
        crowded = len(self.weights) > 1.3 * self._wanted()
        if effective > _EFFECTIVE and self._unmoved < 5 + len(self.tests.ends) / 10 and not crowded:
            return
        self._resample()
        self._unmoved, sweeps = 0, 2 + int(-2 * math.log2(effective))
        work, step = empty_particle(self.tests), 1 + _AT_ONCE // (sweeps * len(self.tests.ends))
        for first in range(0, len(self.weights), step):
            self.pause()
            some = self.particles.take(slice(first, first + step))
            kernels.refresh(self.tests, some, work, self.inferred, sweeps, self.rng)

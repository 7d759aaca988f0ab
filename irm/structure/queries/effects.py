"""The effect of an intervention, averaged over the posterior's graphs.

Each graph says what to adjust for, and the table itself then gives the estimate.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import cycle
from typing import Any

import networkx as nx
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.special import ndtri, stdtr

from irm.arrays import Bools, Floats
from irm.structure.networks.draws import Draws
from irm.structure.queries.adjustment import Graphs, Plan, covariates_of, plans_of
from irm.structure.queries.checks import Check, checks_of, comparable_part, plain
from irm.structure.queries.confounding import Confounding
from irm.structure.queries.estimation import Contrast, Study, Unanswerable, estimate
from irm.structure.queries.question import EffectQuestion

#: A less probable case is not shown apart.
_NOTABLE = 0.025
#: An edge's direction makes cases of its own if it explains this share of the variance.
_TELLING = 1 / 3
#: Plans are estimated until they have used so many rows in all, or are so many.
_MOST_ROWS, _FEWEST_PLANS, _MOST_PLANS = 40_000, 3, 24
#: In standard errors, between an experiment and all rows.
_DISAGREEMENT = 2.5
_NOTHING = Contrast(0.0, 0.0, 1.0)


@dataclass(frozen=True)
class Case:
    """The effect if the graph is of one kind."""

    condition: str
    probability: float
    effect: float
    low: float
    high: float


@dataclass(frozen=True, repr=False)
class Effect:
    """A difference in the outcome's units: its mean over the graphs, and its central interval."""

    effect: float
    low: float
    high: float
    level: float
    #: That the graph has a directed path from what was changed to the outcome.
    path_probability: float
    #: Whether the answer turns on a direction that the data do not settle.
    direction_open: bool
    #: The rival answers, if there are two or more.
    cases: tuple[Case, ...]
    do: str
    versus: str
    on: str
    #: The rows that the answer is for, if not all.
    among: str
    #: The likeliest adjustment set, of which the `checks` speak.
    adjusted_for: tuple[str, ...]
    checks: tuple[Check, ...]
    #: That a hidden cause leads both to what was changed and, apart from that, to the outcome.
    confounded_probability: float = 0.0

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __repr__(self) -> str:
        def answer(one: "Case | Effect", label: str = "") -> str:
            if one.low == one.high == one.effect == 0:
                return "0"
            mean, low, high = (
                plain(x, one.high - one.low) for x in (one.effect, one.low, one.high)
            )
            return f"{'+' * (one.effect > 0)}{mean} ({label}{low} to {high})"

        opening = f"Among {self.among}, setting" if self.among else "Setting"
        change = answer(self, f"{100 * self.level:g}% interval ")
        lines = [f"{opening} {self.do} rather than {self.versus} changes {self.on} by {change}."]
        if self.cases:
            what = "a direction open" if self.direction_open else "room for a hidden cause"
            lines.append(f"The data leave {what}, and that averages these answers:")
            lines += [
                f"  if {case.condition} (probability {case.probability:.2g}): {answer(case)}"
                for case in self.cases
            ]
        elif self.checks and self.path_probability < 0.9:
            lines.append(
                f"A causal path strong enough to stand out has probability "
                f"{self.path_probability:.2f}. The estimate allows for weaker ones."
            )
        else:
            lines.append(f"A causal path has probability {self.path_probability:.2f}.")
        if self.confounded_probability >= _NOTABLE:
            lines.append(
                f"A shared hidden cause has probability {self.confounded_probability:.2f}."
            )
        if self.checks:
            lines.append(f"Adjusted for {', '.join(self.adjusted_for) or 'nothing'}.")
        shows = self.cases or not self.low <= 0 <= self.high
        lines += [
            check.statement
            for check in self.checks
            if not check.passed and (shows or check.name != "hidden_confounder")
        ]
        return "\n".join(lines)


def find_effect(
    draws: Draws,
    question: EffectQuestion,
    undirected: nx.Graph,
    level: float,
    count: int,
    rng: np.random.Generator,
) -> Effect:
    """The outcome under the first arm's settings less that under the second's, from about `count`
    graphs. `undirected` has the edges that no data of this kind could orient."""
    graphs, data = Graphs.of(draws, question), question.data
    pooled = _averaged(graphs, question, undirected, level, count, rng)
    trial = question.rows & data.intervened[:, question.treatments].all(axis=1)
    if (
        not 10 <= trial.sum() < question.rows.sum()
        or question.arms[0].keys() != question.arms[1].keys()
    ):
        return pooled
    try:
        cut = graphs.cut(question.treatments)
        alone = _averaged(cut, replace(question, rows=trial), nx.Graph(), level, count, rng)
    except Unanswerable:
        return pooled
    # Hausman's test: an experiment is right even if the other rows are confounded.
    ours, theirs = ((one.high - one.low) / 2 / ndtri((1 + level) / 2) for one in (pooled, alone))
    distance = abs(pooled.effect - alone.effect) / np.sqrt(
        max(theirs**2 - ours**2, theirs**2 / 4, 1e-300)
    )
    agrees = bool(distance < _DISAGREEMENT)
    words = "The experiment's rows agree with the others."
    if not agrees:
        words = f"All rows together would give {plain(pooled.effect)}, which the experiment "
        words += f"contradicts, so only its {trial.sum():,} rows are used."
    chosen = pooled if agrees else alone
    return replace(chosen, checks=(Check("experiment", agrees, distance, words), *chosen.checks))


def _averaged(
    graphs: Graphs,
    question: EffectQuestion,
    undirected: nx.Graph,
    level: float,
    count: int,
    rng: np.random.Generator,
) -> Effect:
    names, target, changed = question.data.names, question.outcome.node, question.changed
    forward = graphs.leads(changed, target)
    backward = np.logical_and.reduce([graphs.leads([target], node) for node in changed])
    # An outcome that cannot follow the treatment in any graph is as good as one before it.
    idle = backward | ~graphs.reachable(changed)[target]
    kinds = [forward, ~forward & ~idle]
    path, neither, turned = (graphs.probability(kind) for kind in (*kinds, backward))
    picked = [
        graphs.draws.spread(min(count, int(20 + count * share)) if share else 0, kind)
        for share, kind in zip((path, neither), kinds, strict=True)
    ]
    picks, has_path = np.concatenate(picked), np.repeat([True, False], list(map(len, picked)))
    weights = np.where(has_path, path / max(1, has_path.sum()), neither / max(1, (~has_path).sum()))
    confounding = graphs.draws.hidden and Confounding(graphs.draws.hidden, graphs, question)
    entangled = confounding.entangled(picks) if confounding else np.zeros(len(picks), bool)
    fillings = confounding.estimates(rng) if confounding and entangled[has_path].any() else []
    entangled &= ~has_path | bool(fillings)
    study, plans = plans_of(graphs, picks[~entangled], weights[~entangled], question)
    seen, checks, best_seen = _estimates(study, plans, weights[~entangled], rng)
    likeliest = best_seen and (study, *best_seen)
    if weights[entangled].sum() > weights[~entangled].sum():
        likeliest = fillings[0] if weights[entangled & has_path].sum() > _NOTABLE else None
    # Beside a hidden cause the rows cannot show an edge too weak for the graph, so it counts as 0.
    plain_ones, filled = iter(seen), cycle(filling[-1] for filling in fillings)
    found = [
        (next(filled) if leading else _NOTHING) if hidden else next(plain_ones)
        for hidden, leading in zip(entangled, has_path, strict=True)
    ]
    answered = np.array([one is not None for one in found], bool)
    estimates = [one for one in found if one is not None]
    picks, has_path, entangled = picks[answered], has_path[answered], entangled[answered]
    weights = weights[answered] * (path + neither) / (weights[answered].sum() or 1)

    most = np.inf if question.outcome.worth is None else float(np.ptp(question.outcome.worth))

    def case(condition: str, which: Bools) -> Case:
        chosen = [one for one, taken in zip(estimates, which, strict=True) if taken]
        return Case(
            condition, float(weights[which].sum()), *_summary(chosen, weights[which], level, most)
        )

    cause, name = " or ".join(names[node] for node in changed), names[target]
    leads = f"{cause} leads to {name}"
    split = _telling_edge(graphs.parents[picks], estimates, weights, names)
    cases = [case(edge, which) for edge, which in split.items() if which.any()]
    if split and (path > 1 - _NOTABLE or has_path.all()):
        cases = [replace(one, condition=f"{leads}, and {one.condition}") for one in cases]
    if not split and has_path.any():
        cases = [case(leads, has_path)]
    cases.append(Case(f"{name} leads to {cause}", turned, 0.0, 0.0, 0.0))
    # Between equivalent graphs only the prior decides, so even its long odds settle nothing.
    equivalent = any(
        {node, target} <= set(undirected) and nx.has_path(undirected, node, target)
        for node in changed
    )
    cases = [one for one in cases if one.probability >= (1e-9 if equivalent else _NOTABLE)]
    differ = path + turned > 0.5 or any(not one.low <= 0 <= one.high for one in cases)
    direction_open = len(cases) > 1 and differ
    shared = confounding.probability if confounding else 0.0
    apart = entangled & ~has_path & (shared >= _NOTABLE)
    sharing = f"{cause} and {name} share a hidden cause, and neither leads to the other"
    for condition, which in (sharing, apart), ("no path either way stands out", ~has_path & ~apart):
        if not split and weights[which].sum() >= _NOTABLE:
            cases.append(case(condition, which))
    rivals = direction_open or (len(cases) > 1 and weights[apart].sum() >= _NOTABLE)
    rest = max(0.0, round(1 - path - neither, 12))
    mean, low, high = _summary([_NOTHING, *estimates], np.r_[rest, weights], level, most)
    among, adjusted = question.among, []
    if likeliest is not None:
        study, plan, best = likeliest
        checks = [*checks, *checks_of(study, best, level)]
        adjusted = [study.data.names[node] for node in sorted(covariates_of(plan))]
        if best.part is not None:
            part = comparable_part(study, best.part).split(" (")[0]
            among = f"{among}, in {part}" if among else part
    return Effect(
        *(mean, low, high, level, path, direction_open),
        cases=tuple(cases) if rivals else (),
        do=study.labels[0],
        versus=study.labels[1],
        on=question.outcome.description,
        among=among,
        adjusted_for=tuple(adjusted),
        checks=tuple(checks),
        confounded_probability=shared,
    )


def _estimates(
    study: Study, plans: Sequence[Plan], weights: Floats, rng: np.random.Generator
) -> tuple[list[Contrast | None], list[Check], tuple[Plan, Contrast] | None]:
    """Each pick's, what was checked on the way, and the likeliest plan with its estimate.

    Where there are too many plans, some are drawn, and the others borrow from the nearest.
    """
    if not plans:
        return [], [], None
    shares = defaultdict[Plan, float](float)
    for plan, weight in zip(plans, weights, strict=True):
        shares[plan] += weight
    ranked = sorted(shares, key=shares.__getitem__, reverse=True)
    most = int(np.clip(_MOST_ROWS / study.rows.sum(), _FEWEST_PLANS, _MOST_PLANS))
    if len(ranked) > most:
        priorities = {plan: shares[plan] / rng.uniform(0.2, 1) for plan in ranked[1:]}
        ranked[1:] = sorted(priorities, key=priorities.__getitem__, reverse=True)[: most - 1]
    found, refusals, checks = dict[Plan, Contrast | None](), [], list[Check]()
    for plan in ranked:
        try:
            found[plan] = estimate(study, plan)
        except Unanswerable as refusal:
            found[plan] = None
            refusals.append(refusal)
    sets = {plan: covariates_of(plan) for plan in shares}
    for plan in shares.keys() - found.keys():
        found[plan] = found[min(ranked, key=lambda other: len(sets[plan] ^ sets[other]))]
    lost = sum(shares[plan] for plan in shares if found[plan] is None) / weights.sum()
    if lost > 0.2:
        raise refusals[0]
    if lost > _NOTABLE:
        words = f"Graphs with {lost:.0%} of the probability are left out. {refusals[0]}"
        checks.append(Check("graphs", False, float(lost), words))
    answered = ((plan, one) for plan in ranked if (one := found[plan]))
    return [found[plan] for plan in plans], checks, next(answered)


def _summary(
    estimates: Sequence[Contrast], weights: Floats, level: float, most: float
) -> list[float]:
    """The mean and central interval of a mixture of Student's t distributions, within ±`most`."""
    values, errors, freedom = np.array([(e.value, e.error, e.freedom) for e in estimates]).T
    weights, scale = weights / weights.sum(), np.abs(values).max() + errors.max()
    if not scale:
        return [0.0, 0.0, 0.0]

    def quantile(share: float) -> float:
        def excess(point: float) -> float:
            return (
                float(weights @ stdtr(freedom, (point - values) / (errors + 1e-14 * scale))) - share
            )

        found = brentq(excess, -1e12 * scale, 1e12 * scale, xtol=1e-13 * scale, maxiter=500)
        return found if abs(found) > 1e-9 * scale else 0.0

    found = [weights @ values, quantile((1 - level) / 2), quantile((1 + level) / 2)]
    return list(map(float, np.clip(found, -most, most)))


def _telling_edge(
    graphs: NDArray[np.int16], estimates: Sequence[Contrast], weights: Floats, names: Sequence[str]
) -> dict[str, Bools]:
    """The picks by the direction of the edge on which the effect turns the most, if one matters.

    A variable that may be a mediator or a common cause gives two answers, and neither is 0.
    """
    if not estimates:
        return {}
    values, errors = np.array([(one.value, one.error) for one in estimates]).T
    shares, nodes = np.zeros((len(names) + 1, len(names))), np.arange(len(names))[:, None]
    np.add.at(shares, (graphs, nodes), weights[:, None, None])
    weights = weights / weights.sum()
    best, found = _TELLING * weights @ ((values - weights @ values) ** 2 + errors**2), {}
    for one, other in np.argwhere(np.triu(np.minimum(shares[:-1], shares[:-1].T) >= _NOTABLE)):
        ahead, behind = (graphs[:, other] == one).any(axis=1), (graphs[:, one] == other).any(axis=1)
        means = [np.average(values[side], weights=weights[side]) for side in (ahead, behind)]
        gap = means[0] - means[1]
        explained = gap**2 / (1 / weights[ahead].sum() + 1 / weights[behind].sum())
        if explained > best and abs(gap) > 1e-9 * np.abs(values).max():
            best, first, second = explained, names[one], names[other]
            found = {f"{first} causes {second}": ahead, f"{second} causes {first}": behind}
            found[f"no edge joins {first} and {second}"] = ~(ahead | behind)
    return found

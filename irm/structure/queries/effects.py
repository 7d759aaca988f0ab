"""The effect of an intervention, averaged over graphs and parameters."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import networkx as nx
import numpy as np

from irm.arrays import Floats, Ints
from irm.errors import InputError
from irm.remarks import remark
from irm.structure.networks.draws import Draws
from irm.structure.networks.network import upstream
from irm.structure.networks.variables import Outcome, Variables

#: A less probable case is not shown apart.
_NOTABLE = 0.025
#: An edge's direction makes cases of its own if it explains this share of the variance.
_TELLING = 1 / 3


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
    """A difference in the outcome's units: its posterior mean, and its central interval."""

    effect: float
    low: float
    high: float
    level: float
    #: That a directed path leads from what was changed to the outcome.
    path_probability: float
    #: Whether the answer turns on a direction that the data do not settle.
    direction_open: bool
    #: The rival answers, if there are two or more.
    cases: tuple[Case, ...]
    do: str
    versus: str
    on: str

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __repr__(self) -> str:
        def answer(one: "Case | Effect", label: str = "") -> str:
            if one.low == one.high == one.effect == 0:
                return "0"
            return f"{one.effect:+.3g} ({label}{one.low:.3g} to {one.high:.3g})"

        lines = [
            f"Setting {self.do} rather than {self.versus} changes {self.on} by "
            f"{answer(self, f'{100 * self.level:g}% interval ')}."
        ]
        if self.cases:
            doubt = "a direction open" if self.direction_open else "open whether a path leads there"
            lines.append(f"The data leave {doubt}, and that averages these answers:")
            lines += [
                f"  if {case.condition} (probability {case.probability:.2g}): {answer(case)}"
                for case in self.cases
            ]
        else:
            lines.append(f"A causal path has probability {self.path_probability:.2f}.")
        return "\n".join(lines)


def find_effect(
    draws: Draws,
    arms: tuple[Mapping[int, float], Mapping[int, float]],
    outcome: Outcome,
    undirected: nx.Graph,
    level: float,
    count: int,
    rng: np.random.Generator,
) -> Effect:
    """The outcome under the first arm's settings less that under the second's.

    Graphs with no path give exactly 0, so all `count` networks are drawn from the rest.
    `undirected` has the edges that no data of this kind could orient.
    """
    variables, target = draws.variables, outcome.node
    changed = [node for node in {**arms[0], **arms[1]} if arms[0].get(node) != arms[1].get(node)]
    _check(variables, arms, changed, target)
    forward = np.asarray(draws.upstream_of(target)[:, changed].any(axis=1))
    backward = np.any([draws.upstream_of(node)[:, target] for node in changed], axis=0) & ~forward
    path, turned = (
        min(1.0, round(float(draws.weights @ kind), 12)) for kind in (forward, backward)
    )
    picks = draws.spread(min(count, int(100 + 4 * count * path)) if path else 0, forward)
    effects = _differences(draws, picks, arms, outcome, rng)

    def summary(values: Floats, weights: Floats) -> list[float]:
        tails = [(1 - level) / 2, (1 + level) / 2]
        ends = np.quantile(values, tails, weights=weights, method="inverted_cdf")
        return [float(np.average(values, weights=weights)), *ends.tolist()]

    def case(condition: str, which: np.ndarray) -> Case:
        share = path * float(which.mean())
        return Case(condition, share, *summary(effects[which], np.ones(which.sum())))

    cause, name = " or ".join(variables.names[node] for node in changed), variables.names[target]
    leads = f"{cause} leads to {name}"
    split = _telling_edge(draws, picks, effects, _NOTABLE / path) if path else {}
    cases = [case(f"{leads}, and {edge}", which) for edge, which in split.items()]
    cases = cases or [case(leads, np.ones(len(effects), bool))] if path else []
    cases.append(Case(f"{name} leads to {cause}", turned, 0.0, 0.0, 0.0))
    # Between equivalent graphs only the prior decides, so even its long odds settle nothing.
    equivalent = any(nx.has_path(undirected, node, target) for node in changed)
    least = 1e-9 if equivalent else _NOTABLE
    cases = [one for one in cases if one.probability >= least]
    direction_open = len(cases) > 1
    if (neither := round(1 - path - turned, 12)) >= _NOTABLE:
        cases.append(Case("neither leads to the other", neither, 0.0, 0.0, 0.0))
    shares = np.r_[1 - path, np.full(len(effects), path / max(1, len(effects)))]
    mean, low, high = summary(np.r_[0, effects], shares)
    return Effect(
        *(mean, low, high, level, float(path), direction_open),
        cases=tuple(cases) if len(cases) > 1 and path >= least else (),
        do=variables.describe(arms[0]),
        versus=variables.describe(arms[1]) or "nothing",
        on=outcome.description,
    )


def _check(
    variables: Variables, arms: tuple[Mapping[int, float], ...], changed: list[int], target: int
) -> None:
    if not arms[0] or not changed:
        raise InputError("Nothing is changed: set a variable, and to another value than `versus`.")
    for arm in arms:
        if target in arm:
            raise InputError(f"{variables.names[target]} cannot be both set and the outcome.")
        for node in arm.keys() & variables.scales.keys():
            scale = variables.scales[node]
            if not scale.scores[0] - 1e-9 <= arm[node] <= scale.scores[-1] + 1e-9:
                remark(
                    f"{variables.describe({node: arm[node]})} lies outside the data, which run "
                    f"from {scale.units[0]:.6g} to {scale.units[-1]:.6g}."
                )


def _differences(
    draws: Draws,
    picks: Ints,
    arms: tuple[Mapping[int, float], Mapping[int, float]],
    outcome: Outcome,
    rng: np.random.Generator,
) -> Floats:
    found, always_set = [], arms[0].keys() & arms[1].keys()
    # The noise of a simulated mean should stay well below the posterior's own spread.
    rows = int(np.clip(len(draws.problem.observations.codes), 500, 10_000))
    for draw, data in zip(picks, draws.states(picks.tolist(), rng), strict=True):
        families = [() if n in always_set else f for n, f in enumerate(draws.families(draw))]
        needed = [n for n in upstream([outcome.node], families.__getitem__) if n not in always_set]
        network, seed = draws.network(data, families, needed, rng), int(rng.integers(1 << 62))
        one, other = (network.fixing(arm).expectation(outcome, rows, seed) for arm in arms)
        found.append(one - other)
    return np.array(found)


def _telling_edge(
    draws: Draws, picks: Ints, effects: Floats, least: float
) -> dict[str, np.ndarray]:
    """The picks by the direction of the edge on which the effect turns the most, if one matters.

    A variable that may be a mediator or a common cause gives two answers, and neither is 0.
    """
    graphs, names, nodes = draws.graphs[picks], draws.variables.names, draws.problem.nodes
    shares = np.zeros((nodes + 1, nodes))
    np.add.at(shares, (graphs, np.arange(nodes)[:, None]), 1 / len(picks))
    best, found = _TELLING * effects.var(), {}
    for one, other in np.argwhere(np.triu(np.minimum(shares[:-1], shares[:-1].T) >= least)):
        ahead, behind = (graphs[:, other] == one).any(axis=1), (graphs[:, one] == other).any(axis=1)
        gap = effects[ahead].mean() - effects[behind].mean()
        explained = gap**2 / (1 / ahead.mean() + 1 / behind.mean())
        if explained > best and abs(gap) > 1e-9 * np.abs(effects).max():
            best, first, second = explained, names[one], names[other]
            found = {f"{first} causes {second}": ahead, f"{second} causes {first}": behind}
            if (apart := ~(ahead | behind)).any():
                found[f"no edge joins {first} and {second}"] = apart
    return found

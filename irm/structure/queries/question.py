"""A question about an effect, from the user's words to nodes, values and rows."""

import operator
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from irm.arrays import Bools
from irm.errors import InputError
from irm.structure.data.lags import deepened
from irm.structure.data.observations import MISSING, Observations
from irm.structure.networks.variables import Outcome, Settings, Variables

MAX_STEPS_BACK = 100
_COMPARISONS = {
    **{"=": operator.eq, "!=": operator.ne, "<=": operator.le},
    **{">=": operator.ge, "<": operator.lt, ">": operator.gt},
}


@dataclass(frozen=True, eq=False)
class EffectQuestion:
    #: The table in the user's units. Of a time series, it looks as far back as the answer must.
    data: Observations
    lags: int
    #: Values are as `data.column` gives them.
    arms: tuple[dict[int, float], dict[int, float]]
    labels: tuple[str, str]
    outcome: Outcome
    #: The rows that may be used, and among them those that the answer is for.
    rows: Bools
    target: Bools
    #: The variables that chose them, and that choice in words.
    choosers: list[int]
    among: str

    @property
    def treatments(self) -> list[int]:
        return sorted(self.arms[0] | self.arms[1])

    @property
    def changed(self) -> list[int]:
        one, other = self.arms
        return [node for node in one | other if one.get(node) != other.get(node)]


def read_question(
    known: Variables, do: Settings, versus: Settings, on: Any, among: Settings
) -> EffectQuestion:
    data, lags = known.observations.recorded or known.observations, known.lags
    texts = [[one] if isinstance(one, str) else one for one in (do, versus, among)]
    do, versus, among = (one if isinstance(one, Mapping) else list(one) for one in texts)
    if lags:
        back = max(
            map(int, re.findall(r"\[t-(\d{1,9})\]", repr([do, versus, on, among]))), default=0
        )
        if back > MAX_STEPS_BACK:
            raise InputError(f"An effect may reach {MAX_STEPS_BACK} steps back, not {back:,}.")
        data = deepened(data, lags, back + lags)
    variables = Variables(data, {}, lags, {})
    codes, outcome = (variables.settings(do), variables.settings(versus)), variables.outcome(on)
    if not codes[0] or codes[0] == codes[1]:
        raise InputError("Nothing is changed: set a variable, and to another value than `versus`.")
    if outcome.node in codes[0] | codes[1]:
        raise InputError(f"{data.names[outcome.node]} cannot be both set and the outcome.")
    one, other = ({node: _value(data, node, code) for node, code in arm.items()} for arm in codes)
    labels = variables.describe(codes[0]), variables.describe(codes[1]) or "nothing"
    if isinstance(among, Mapping):
        among = [f"{name}={value}" for name, value in among.items()]
    # Rows that are chosen by treatment are compared with the others, so all are used.
    chosen, choosers, words = np.ones((2, len(data.codes)), bool), [], []
    for text in map(str, among):
        node, sign, code = _condition(variables, text)
        kept = _COMPARISONS[sign](data.column(node), _value(data, node, code))
        chosen[int(node in one | other)] &= kept & (data.codes[:, node] != MISSING)
        choosers.append(node)
        name = data.names[node]
        words.append(name + sign + variables.describe({node: code}).removeprefix(f"{name}="))
    among = "rows with " + " and ".join(words) if words else ""
    if outcome.node in choosers:
        raise InputError("Rows that are chosen by their outcome tell nothing of an effect on it.")
    if choosers and chosen.all(axis=0).sum() < 5:
        hint = " For a measure, give a range, as in --among 'age>=40' --among 'age<50'."
        raise InputError(
            f"There are too few {among}.{hint * bool(data.continuous[choosers].any())}"
        )
    rows, target = chosen
    return EffectQuestion(data, lags, (one, other), labels, outcome, rows, target, choosers, among)


def _value(data: Observations, node: int, code: float) -> float:
    return code if data.continuous[node] else float(data.state_numbers(node)[int(code)])


def _condition(variables: Variables, text: str) -> tuple[int, str, float]:
    """NAME=VALUE or a comparison. A name or a state may itself hold such a sign."""
    signs = list(re.finditer("|".join(_COMPARISONS), text))
    if not signs:
        raise InputError(f"Say which rows, as in {text}=VALUE or '{text}>VALUE'.")
    sign = next((s for s in signs if text[: s.start()].strip() in variables.names), signs[0])
    node, data = variables.node(text[: sign.start()]), variables.observations
    if sign[0] not in ("=", "!=") and data.categorical[node]:
        raise InputError(f"The states of {data.names[node]} have no order: use = or !=.")
    return node, sign[0], variables.code(node, text[sign.end() :])

"""Between a user's names, states and units and the numbers that mechanisms work on."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from irm.arrays import Bools, Floats
from irm.errors import InputError
from irm.structure.data.lags import node_name, stack_steps, variables_of
from irm.structure.data.observations import MISSING, Observations
from irm.structure.data.scales import Scale
from irm.structure.data.systems import read_system
from irm.tables import read_table
from irm.tables.numbers import NotANumber, parse_numbers
from irm.tables.table import header_key

#: {"dose": 2}, "dose=2", or several such texts.
Settings: TypeAlias = Mapping[Any, Any] | str | Iterable[str]
_YES_AND_NO = ({"no", "yes"}, {"false", "true"}, {"absent", "present"})


@dataclass(frozen=True, eq=False)
class Outcome:
    node: int
    #: What each state counts for. None for a continuous variable.
    worth: Floats | None
    description: str


@dataclass(frozen=True, eq=False)
class CodedRows:
    """A table as mechanisms take it, by variable and row."""

    #: NaN where missing.
    values: Floats
    was_set: Bools
    #: What turns a log density on the standard scales into one in the user's units.
    log_slope: Floats


@dataclass(frozen=True, eq=False)
class Variables:
    observations: Observations
    #: Without any, a measure's code is its value.
    scales: Mapping[int, Scale]
    lags: int
    #: The options with which the observations were read.
    reading: dict[str, Any]

    @property
    def names(self) -> tuple[str, ...]:
        return self.observations.names

    def _find(self, name: str) -> int | None:
        for exact in (name, node_name(name, 0)):
            if exact in self.names:
                return self.names.index(exact)
        alike = [n for n, own in enumerate(self.names) if header_key(own) == header_key(name)]
        return alike[0] if len(alike) == 1 else None

    def node(self, name: Any) -> int:
        if (node := self._find(str(name).strip())) is None:
            every = self.observations.listed(np.ones(len(self.names), bool))
            raise InputError(f"There is no variable {str(name)!r}. The variables: {every}.")
        return node

    def _split(self, text: str) -> tuple[int, str | None]:
        """NAME or NAME=VALUE, where either may itself hold an equals sign."""
        parts = text.split("=")
        splits = [("=".join(parts[:n]).strip(), parts[n:]) for n in range(len(parts), 0, -1)]
        name, rest = next((split for split in splits if split[0] in self.names), splits[-1])
        return self.node(name), "=".join(rest).strip() if rest else None

    def settings(self, given: Settings) -> dict[int, float]:
        pairs: Iterable[tuple[int, Any]]
        if isinstance(given, Mapping):
            pairs = [(self.node(name), value) for name, value in given.items()]
        else:
            pairs = map(self._split, map(str, [given] if isinstance(given, str) else given))
        found: dict[int, float] = {}
        for node, value in pairs:
            if value is None:
                raise InputError(f"Say what to set it to, as in {self.names[node]}=VALUE.")
            if found.setdefault(node, code := self.code(node, value)) != code:
                raise InputError(f"{self.names[node]} is set to two values at once.")
        return found

    def code(self, node: int, value: Any) -> float:
        name, states, text = self.names[node], self.observations.states[node], str(value).strip()
        number = _numbers([text])
        if not states and (read := self.observations.recorded) and read.states[node]:
            # Its states became numbers when levels or trends were taken out.
            number = read.state_numbers(node)[[int(Variables(read, {}, 0, {}).code(node, value))]]
        if not states:
            if number is None:
                raise InputError(f"{name} is continuous, and {text!r} is not a number.")
            return float((self.scales[node].forward(number) if self.scales else number)[0])
        if text in states:
            return states.index(text)
        alike = [n for n, state in enumerate(states) if state.casefold() == text.casefold()]
        if number is not None:
            alike += [n for n, state in enumerate(states) if _numbers([state]) == number]
        if len(set(alike)) != 1:
            raise InputError(f"{name} has no state {text!r}. Its states: {', '.join(states)}.")
        return alike[0]

    def in_units(self, node: int, values: Floats) -> Any:
        if node in self.scales:
            return self.scales[node].back(values)
        states, ordered = self.observations.states[node], self.observations.ordinal[node]
        return pd.Categorical.from_codes(values.astype(int), pd.Index(states), bool(ordered))

    def describe(self, settings: Mapping[int, float]) -> str:
        def value(node: int, code: float) -> str:
            if states := self.observations.states[node]:
                return states[int(code)]
            if not self.scales:
                return f"{code:.10g}"
            scale = self.scales[node]
            number = Scale(scale.scores, scale.units).forward(np.array([code]))[0]
            return f"{0 if abs(number) < 1e-12 * np.ptp(scale.units) else number:.10g}"

        return " and ".join(f"{self.names[n]}={value(n, code)}" for n, code in settings.items())

    def outcome(self, on: Any) -> Outcome:
        """From "Y", "Y=STATE", ("Y", STATE) or {"Y": STATE}."""
        if isinstance(on, Mapping) and len(on) == 1:
            (on,) = on.items()
        is_pair = isinstance(on, tuple) and len(on) == 2
        node, state = (self.node(on[0]), on[1]) if is_pair else self._split(str(on))
        name, states = self.names[node], self.observations.states[node]
        if not states:
            if state is not None:
                raise InputError(f"{name} is continuous: name it alone, for its mean.")
            return Outcome(node, None, f"the mean of {name}")
        if state is None:
            if (numbers := _numbers(list(states))) is not None:
                return Outcome(node, numbers, f"the mean of {name}")
            words = {label.casefold() for label in states}
            state = next((pair for pair in _YES_AND_NO if words == pair), None)
            if state is None:
                raise InputError(
                    f"{name} has no mean, so name one of its states ({', '.join(states)}), as in "
                    f"{name}={states[-1]}."
                )
            state = max(state)
        code = int(self.code(node, state))
        return Outcome(node, np.eye(len(states))[code], f"the probability of {name}={states[code]}")

    def read(self, source: Any, **given: Any) -> CodedRows:
        """Other rows, read as the first were. Further columns are passed over.

        In a time series the earlier steps count as set, so that only the present is scored.
        """
        known = self.observations.recorded or self.observations
        table = read_table(
            pd.DataFrame(source) if isinstance(source, np.ndarray) else source,
            header_rows=(self.reading | given).get("header_rows") or 1,
        )
        if self.lags and (stacked := stack_steps(table, [])):
            table = stacked[0]
        columns = [table.require(name) for name in variables_of(known, self.lags)]
        reading: dict[str, Any] = dict(self.reading, interventions=known.targets or "intervened")
        roles = ("interventions", "counts", "series", "group", "time")
        reading |= {role: table.find(reading.get(role) or "") for role in roles} | given
        used = {role: table.require(reading[role]) for role in roles if reading[role]}
        reading |= {role: None for role, column in used.items() if column in columns}
        data = read_system(
            source,
            self.lags,
            **reading,
            states={column: s for column, s in zip(columns, known.states, strict=False) if s},
            continuous=[column for column, s in zip(columns, known.states, strict=False) if not s],
            ordinal=[column for column, o in zip(columns, known.ordinal, strict=False) if o],
            like=self.observations,
            ignore=[name for name in table.header if name not in (*columns, *used.values())],
        )
        places = list(map(variables_of(data, self.lags).index, columns))
        order = [lag * len(columns) + place for lag in range(self.lags + 1) for place in places]
        return self.coded(data, order)

    def coded(self, data: Observations, order: list[int] | None = None) -> CodedRows:
        """`order` gives each node's column, unless they are in the same order."""
        order = order or list(range(len(self.names)))
        values = np.where(data.codes == MISSING, np.nan, data.codes).T[order]
        was_set, log_slope = data.intervened.T[order], np.zeros(values.shape)
        was_set[len(order) // (self.lags + 1) :] = True
        for node, scale in self.scales.items():
            measured = data.measured(order[node])
            values[node] = scale.forward(measured)
            log_slope[node] = scale.log_slope(measured) * ~(was_set[node] | np.isnan(measured))
        return CodedRows(values, was_set, log_slope)


def _numbers(texts: list[str]) -> Floats | None:
    try:
        numbers = parse_numbers(texts)
    except NotANumber:
        return None
    return numbers if np.isfinite(numbers).all() else None

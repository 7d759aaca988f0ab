"""Required and forbidden edges: given one by one, or following from tiers."""

import difflib
import graphlib
import re
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from typing import Any

import numpy as np

from irm.arrays import Bools, Bytes
from irm.errors import InputError
from irm.remarks import remark
from irm.structure.arrays import FORBIDDEN, FREE, REQUIRED
from irm.structure.data.lags import node_name
from irm.structure.priors.tiers import Statement
from irm.tables.table import header_key

Rule = Bytes
Edges = Iterable[tuple[Any, Any]]


def variable_number(name: Any, names: Sequence[str], where: str) -> int:
    text = str(name).strip()
    found = [number for number, known in enumerate(names) if known.casefold() == text.casefold()]
    if text not in names and len(found) != 1:
        raise _unknown(text, names, where)
    return names.index(text) if text in names else found[0]


def _unknown(text: str, names: Sequence[str], where: str) -> InputError:
    shown = ", ".join(names[:20]) + (", ..." if len(names) > 20 else "")
    return InputError(f"{where}: {text!r} is not a variable. The variables: {shown}.")


def edge_statements(edges: Edges, required: bool) -> list[Statement]:
    word, statements = "required" if required else "forbidden", []
    for edge in edges:
        if isinstance(edge, str) or len(edge) != 2:
            raise InputError(f"A {word} edge is a pair (source, target), not {edge!r}.")
        source, target = (str(end).strip() for end in edge)
        statements.append(Statement(f"{word} edges", [source], [target], required))
    return statements


def stated_rule(
    statements: Iterable[Statement],
    variables: Sequence[str],
    lags: int = 0,
    ignored: Collection[str] = (),
) -> Rule:
    """By source and target. In a time series, node `lag * len(variables) + v` is variable v."""
    count = len(variables)
    spellings: list[dict[str, list[int]]] = [{}, {}, {}]
    for lag in range(lags + 1):
        for number, variable in enumerate(variables):
            lagged = [node_name(variable, lag), f"{variable}:{lag}"] if lags else []
            for name in lagged + [variable] * (lag == 0):
                # Tetrad writes a name's spaces as full stops.
                keys = name, name.casefold(), name.casefold().replace(" ", ".")
                for known, key in zip(spellings, keys, strict=True):
                    known.setdefault(key, []).append(lag * count + number)
    left_out = set(map(header_key, ignored))

    @cache
    def find(text: str) -> list[int] | None:
        for known, key in zip(spellings, (text, text.casefold(), text.casefold()), strict=True):
            if len(known.get(key, ())) == 1:
                return known[key]
        if "*" in text:
            pieces = text.casefold().split("*")
            middle = "".join(f"(?>.*?{re.escape(piece)})" for piece in pieces[1:-1])
            pattern = re.compile(f"{re.escape(pieces[0])}{middle}.*{re.escape(pieces[-1])}")
            if found := [n for n, v in enumerate(variables) if pattern.fullmatch(v.casefold())]:
                return found
        return [] if header_key(text) in left_out else None

    statements, passed = list(statements), dict[str, None]()
    named = {text.casefold() for said in statements for text in (*said.sources, *said.targets)}
    unnamed = [name.casefold() for name in variables if name.casefold() not in named]

    def nodes(texts: list[str], said: Statement, at_any_lag: bool) -> list[int]:
        numbers: list[int] = []
        for text in texts:
            if (found := find(text)) is None:
                if not said.tetrad or (text not in passed and _is_slip(text, unnamed)):
                    raise _unknown(text, variables, said.where)
                passed[text] = None
                continue
            plain = not text.casefold().endswith(("[t]", ":0"))
            for node in found:
                spread = at_any_lag and plain and node < count
                numbers += range(node, count * (lags + 1), count) if spread else [node]
        return numbers

    rule = np.zeros((count * (lags + 1),) * 2, np.int8)
    rule[:, count:] = FORBIDDEN
    firm = rule == FORBIDDEN
    for said in sorted(statements, key=lambda said: said.required):
        sources = nodes(said.sources, said, not (said.required or said.ordering))
        targets = nodes(said.targets, said, False)
        cells = np.ix_(sources, targets)
        barred = firm[cells] if said.tetrad else rule[cells] == FORBIDDEN
        if said.required and (clashes := np.argwhere(barred)).size:
            ends = sources[clashes[0, 0]], targets[clashes[0, 1]]
            edge = " -> ".join(
                node_name(variables[end % count], end // count) if lags else variables[end]
                for end in ends
            )
            why = "goes into the past" if ends[1] >= count else "is both required and forbidden"
            raise InputError(f"{said.where}: {edge} {why}.")
        if said.required and (rule[cells] == FORBIDDEN).any():
            remark(f"{said.where}: what is required here overrules what the file forbids.")
        rule[cells] = REQUIRED if said.required else FORBIDDEN
        firm[cells] |= not (said.required or said.tetrad)
    if passed:
        remark(f"Not variables, and so passed over: {', '.join(list(passed)[:20])}.")
    return rule


def _is_slip(text: str, names: list[str]) -> bool:
    """A near miss of a name. Another number makes another variable."""
    close = difflib.get_close_matches(text.casefold(), names, cutoff=0.85)
    return any(re.findall(r"\d+", name) == re.findall(r"\d+", text) for name in close)


def cycle_in(edge: Bools) -> list[int]:
    """The nodes along some cycle, ending where it began. Empty for an acyclic graph."""
    parents = {node: column.nonzero()[0].tolist() for node, column in enumerate(edge.T)}
    try:
        graphlib.TopologicalSorter(parents).prepare()
    except graphlib.CycleError as error:
        return list(error.args[1])
    return []


def checked_rule(rule: Rule, names: Sequence[str], max_parents: int) -> Rule:
    """One graph's rule, once it is known to allow a graph."""
    if cycle := [names[node] for node in cycle_in(rule == REQUIRED)]:
        raise InputError(f"The required edges form a cycle: {' -> '.join(cycle)}.")
    for name, needed in zip(names, (rule == REQUIRED).sum(axis=0), strict=True):
        if needed > max_parents:
            raise InputError(f"{name} has {needed} required parents: raise --max-parents.")
    return np.where(np.eye(len(rule), dtype=bool), FORBIDDEN, rule).astype(np.int8)


def edge_rules(names: Sequence[str], required: Edges, forbidden: Edges, max_parents: int) -> Rule:
    statements = edge_statements(required, True) + edge_statements(forbidden, False)
    return checked_rule(stated_rule(statements, names), names, max_parents)


def isolate(rule: Rule, nodes: Bools) -> None:
    """Forbid these nodes' edges, but for those that are required."""
    rule[(rule == FREE) & (nodes[:, None] | nodes)] = FORBIDDEN

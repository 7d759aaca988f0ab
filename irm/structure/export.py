"""The summary graph with fitted parameters, as DOT and as BIF."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import product

import networkx as nx
import numpy as np

from irm import noisy_or
from irm.errors import InputError
from irm.structure.kernels.arrays import Floats
from irm.structure.observations import Observations

MAX_BIF_CELLS = 1 << 20
_EM_STEPS = 200
# BIF has no quoting, and its readers find these words anywhere.
_UNSAFE_IN_BIF = re.compile(r"[^\w.+\-<>=\[\]]|t(?=able)|d(?=efault)")


def fit_noisy_or(observations: Observations, child: int, parents: Sequence[int]) -> Floats:
    """The background and then each parent's power: the mode under Beta(2, 2) priors, by EM."""
    rows = observations.family_rows(child, parents)
    patterns, repeats = np.unique(rows, axis=0, return_counts=True)
    causes = np.column_stack([np.ones(len(patterns)), patterns[:, :-1]])
    powers = np.full(len(parents) + 1, 0.5)
    for _ in range(_EM_STEPS):
        chance = -np.expm1(causes @ np.log1p(-powers))
        produced = powers * ((repeats * patterns[:, -1] / chance) @ causes)
        powers = (produced + 1) / (repeats @ causes + 2)
    return powers


def to_dot(graph: nx.DiGraph) -> str:
    """One cluster for each class. An edge's label is its probability."""
    lines, members = ["digraph network {"], {}  # type: ignore[var-annotated]
    for node, label in graph.nodes(data="class"):
        members.setdefault(label, []).append(node)
    for number, (label, nodes) in enumerate(members.items()):
        lines += [f"  subgraph cluster_{number} {{", f"    label = {_quoted(f'class {label}')};"]
        lines += [*(f"    {_quoted(node)};" for node in nodes), "  }"]
    for source, target, probability in graph.edges(data="probability"):
        lines.append(f'  {_quoted(source)} -> {_quoted(target)} [label = "{probability:.2f}"];')
    return "\n".join([*lines, "}"]) + "\n"


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def to_bif(graph: nx.DiGraph, observations: Observations, sample_size: float | None) -> str:
    """Tables are posterior means under the Dirichlet or, with no sample size, noisy-OR's."""
    if observations.continuous.any():
        raise InputError("BIF has no continuous variables.")
    names, number = _bif_words(observations.names), observations.names.index
    states = [_bif_words(labels) for labels in observations.states]
    lines = ["network learned {", "}"]
    for name, labels in zip(names, states, strict=True):
        declaration = f"  type discrete [ {len(labels)} ] {{ {', '.join(labels)} }};"
        lines += [f"variable {name} {{", declaration, "}"]
    for child, node in enumerate(observations.names):
        parents = [number(parent) for parent in graph.pred[node]]
        if (cells := observations.sizes[[child, *parents]].prod(dtype=float)) > MAX_BIF_CELLS:
            raise InputError(f"The table of {node} has {cells:,.0f} cells, too many for BIF.")
        if sample_size is None:
            causes = np.array(list(product((0, 1), repeat=len(parents))))
            powers = [edge["power"] for edge in graph.pred[node].values()]
            chance = noisy_or.probability(causes, powers, graph.nodes[node]["background"])
            table = np.column_stack([1 - chance, chance])
        else:
            table = observations.counts(child, parents) + sample_size / cells
            table /= table.sum(axis=1, keepdims=True)
        given = f" | {', '.join(names[parent] for parent in parents)}" if parents else ""
        lines.append(f"probability ( {names[child]}{given} ) {{")
        for values, row in zip(product(*(states[p] for p in parents)), table, strict=True):
            head = f"({', '.join(values)})" if parents else "table"
            lines.append(f"  {head} {', '.join(f'{value:.12g}' for value in row)};")
        lines.append("}")
    return "\n".join(lines) + "\n"


def _bif_words(texts: Sequence[str]) -> list[str]:
    """Percent-encode what BIF cannot hold; `urllib.parse.unquote` gives the text back."""

    def encode(found: re.Match[str]) -> str:
        return "".join(f"%{byte:02X}" for byte in found[0].encode())

    folded = Counter(text.lower() for text in texts)  # pgmpy takes a and A for one name
    return [
        re.sub("(?s).", encode, text)
        if folded[text.lower()] > 1 and text != text.lower()
        else _UNSAFE_IN_BIF.sub(encode, text)
        for text in texts
    ]

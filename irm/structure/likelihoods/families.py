"""The local score: the log likelihood of one variable given a set of parents.

It is the seam between the graph moves and the likelihoods. The type of `data` picks the
likelihood when a kernel is compiled, so a run compiles no other.
"""

from collections.abc import Callable
from typing import Any

from numba.extending import overload

from irm.compiled.jit import inlined, kernel
from irm.structure.arrays import Families, Graph

Score = Callable[[Any, int, int], float]
_SCORES: dict[str, Score] = {}


def scores(kind: type[Families]) -> Callable[[Score], Score]:
    """Makes the decorated helper the `family_score` of this kind of data."""
    return lambda score: _SCORES.setdefault(kind.__name__, score)


def family_score(data: Families, child: int, parents: int) -> float:
    """The score of the first so many of `data.family`, whose order it may change."""
    return _SCORES[type(data).__name__](data, child, parents)


@overload(family_score, jit_options={"_nrt": False, "forceinline": True})  # type: ignore[typeddict-unknown-key]
def _compiled_family_score(data, child, parents):  # type: ignore[no-untyped-def]
    score = _SCORES[data.name.removeprefix("Bundle[").removesuffix("]")]
    return lambda data, child, parents: score(data, child, parents)


@inlined
def load_family(data: Families, graph: Graph, child: int, without: int) -> int:
    """Copy the child's parents, less one, to `data.family`, and count them."""
    count = 0
    for place in range(graph.degree[child]):
        if graph.parents[child, place] != without:
            data.family[count] = graph.parents[child, place]
            count += 1
    return count


@kernel
def graph_score(graph: Graph, data: Families) -> float:
    total = 0.0
    for child in range(len(graph.degree)):
        total += family_score(data, child, load_family(data, graph, child, child))
    return total

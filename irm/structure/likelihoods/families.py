"""The local score: the log likelihood of one variable given a set of parents.

It is the seam between the graph moves and the likelihoods. The type of `data` picks the
likelihood when a kernel is compiled, so a run compiles no other.
"""

from collections.abc import Callable
from typing import Any, TypeVar

from numba.extending import overload

from irm.arrays import Floats
from irm.compiled.jit import inlined, kernel
from irm.structure.arrays import Families, Graph

Score = Callable[[Any, int, int], float]
Seam = TypeVar("Seam", bound=Callable[..., Any])
#: By the name of a seam and of a kind of data.
_HELPERS: dict[tuple[str, str], Any] = {}
_OPTIONS: Any = {"_nrt": False, "forceinline": True}


def serves(seam: Callable[..., Any], kind: type[Families]) -> Callable[[Seam], Seam]:
    """Makes the decorated helper what the seam does for this kind of data."""
    return lambda own: _HELPERS.setdefault((seam.__name__, kind.__name__), own)


def scores(kind: type[Families]) -> Callable[[Score], Score]:
    return serves(family_score, kind)


def _helper_of(seam: str, data: Any) -> Any:
    """`data` is a bundle or, while compiling, its type."""
    is_bundle = isinstance(data, Families)
    kind = type(data).__name__ if is_bundle else data.name.removeprefix("Bundle[")[:-1]
    return _HELPERS.get((seam, kind))


def family_score(data: Families, child: int, parents: int) -> float:
    """The score of the first so many of `data.family`, whose order it may change."""
    return _helper_of("family_score", data)(data, child, parents)


def role_score(data: Families, child: int, parent: int) -> float:
    """The term of a family's score that depends on this parent's role. Nothing else does."""
    own = _helper_of("role_score", data)
    return own(data, child, parent) if own else 0.0


def extend_family(data: Families, child: int, parents: int, gains: Floats) -> bool:
    """For all variables at once, what each would add to that score as one more parent, less its
    `role_score`. `gains` is padded to lanes. It may leave NaN for a variable, or return False for
    all, where one at a time is as fast."""
    own = _helper_of("extend_family", data)
    return own(data, child, parents, gains) if own else False


@overload(family_score, jit_options=_OPTIONS)
def _compiled_family_score(data, child, parents):  # type: ignore[no-untyped-def]
    own = _helper_of("family_score", data)
    return lambda data, child, parents: own(data, child, parents)


@overload(role_score, jit_options=_OPTIONS)
def _compiled_role_score(data, child, parent):  # type: ignore[no-untyped-def]
    if own := _helper_of("role_score", data):
        return lambda data, child, parent: own(data, child, parent)
    return lambda data, child, parent: 0.0


@overload(extend_family, jit_options=_OPTIONS)
def _compiled_extend_family(data, child, parents, gains):  # type: ignore[no-untyped-def]
    if own := _helper_of("extend_family", data):
        return lambda data, child, parents, gains: own(data, child, parents, gains)
    return lambda data, child, parents, gains: False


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

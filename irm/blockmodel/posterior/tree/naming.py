"""Users' names for classes. A name belongs to a branch of the tree."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from irm.blockmodel.posterior.tree.class_tree import ClassTree, Cut
from irm.errors import InputError
from irm.remarks import remark
from irm.tables.grid import clean, text_of

#: The share of their nodes that two classes must have in common for a name to pass between them.
_SAME_CLASS = 0.75


def with_names(cut: Cut, given: Mapping[Any, Any]) -> ClassTree:
    """`given` is by class number. An empty name removes one."""
    names = dict(cut.tree.names)
    branches = {str(number): branch for number, branch in enumerate(cut.branches.tolist(), 1)}
    for number, value in given.items():
        name, key = " ".join(clean(text_of(value)).split()), clean(text_of(number))
        if key not in branches:
            raise InputError(f"There is no class {number!r}; they go from 1 to {len(cut)}.")
        if name.isdecimal():
            raise InputError(f"The name {name} would be taken for a class's number. Add a word.")
        names[branches[key]] = name
    tree = replace(cut.tree, names={branch: name for branch, name in names.items() if name})
    _check_distinct(tree)
    return tree


def _check_distinct(tree: ClassTree) -> None:
    """A class may share its name with one that holds it, for no cut has both."""
    leaves = tree.joins.leaves
    last: dict[str, int] = {}
    joined_at = dict(
        zip(tree.joins.pairs.ravel().tolist(), np.repeat(range(leaves - 1), 2), strict=True)
    )
    for branch, name in sorted(tree.names.items()):
        if name in last and joined_at[last[name]] > branch - leaves:
            raise InputError(f"Two classes would be named {name!r}.")
        last[name] = branch


def commonest_values(cut: Cut, attribute: pd.Series) -> dict[int, str]:
    """Each class's commonest value, with the class's number where several have the same."""
    texts = attribute.dropna().astype(object).map(text_of).reindex(attribute.index).to_numpy(object)
    usual = pd.Series(texts).groupby(cut.labels + 1).value_counts().groupby(level=0).head(1).index
    names = pd.Series({n: f"{attribute.name} {v}" if v.isdecimal() else v for n, v in usual})
    shared = names.duplicated(keep=False) | names.isin(list(cut.tree.names.values()))
    own = dict(enumerate(cut.names, 1))
    return {n: f"{v} ({n})" if shared[n] and own[n] != v else v for n, v in names.items()}


def carry_names(earlier: ClassTree, tree: ClassTree) -> ClassTree:
    """More draws may change the classes. A name goes to the branch with nearly the same nodes."""
    sizes = np.diff(tree.spans).ravel()
    names: dict[int, str] = {}
    places = earlier.spans[earlier.fine, 0]
    for branch, name in earlier.names.items():
        start, stop = earlier.spans[branch]
        members = tree.fine[(start <= places) & (places < stop)]
        shared = tree.joins.totals(np.bincount(members, minlength=tree.joins.leaves))
        likeness = shared / (sizes + len(members) - shared)
        best = int(likeness.argmax())
        if likeness[best] >= _SAME_CLASS and best not in names and name not in names.values():
            names[best] = name
        elif name not in names.values():
            remark(f"No class is now like the one named {name!r}, so that name is dropped.")
    return replace(tree, names=names)

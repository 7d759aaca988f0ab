"""Which classes of a fit's tree the user means, to join them or to name them."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

from irm.blockmodel.posterior.tree.naming import commonest_values, with_names
from irm.blockmodel.posterior.tree.posterior import TreePosterior
from irm.errors import InputError
from irm.relations.attributes import attribute_named
from irm.relations.listing import some


def asked_counts(
    fit: TreePosterior,
    classes: int | Mapping[str, int] | None,
    level: int | None,
    domain: str | None,
) -> dict[str, int]:
    """By domain, the number of classes that `Fit.coarsen` is to leave."""
    own = {name: tree.counts[0] for name, tree in fit.trees.items()}
    chosen = list(own) if domain is None else [fit.domain_named(domain)]
    if classes is None:
        return own | {d: len(fit.cuts(level)[d]) for d in chosen}
    if level is not None:
        raise InputError("Give either a number of classes or a level.")
    asked = dict(classes) if isinstance(classes, Mapping) else dict.fromkeys(chosen, classes)
    for name, count in asked.items():
        each = [fit.domain_named(name)] if isinstance(classes, Mapping) else chosen
        most = max(own[d] for d in each)
        if not (isinstance(count, Integral) and 1 <= count <= most):
            raise InputError(f"classes must be from 1 to the fit's own {most}, not {count!r}.")
    return own | {d: min(int(count), own[d]) for d, count in asked.items()}


def asked_names(
    fit: TreePosterior, names: Mapping[Any, str] | str, level: int | None, domain: str | None
) -> tuple[str, Mapping[int, str]]:
    """The domain, and all the names in its tree after `Fit.name_classes`."""
    if not isinstance(names, Mapping | str):
        raise InputError("Give names by class, as in {1: 'plants'}, or an attribute's name.")
    known = attribute_named(fit.data, names) if isinstance(names, str) else {}
    domains = [fit.domain_named(domain)] if domain else list(known or fit.trees)
    if len(domains) > 1:
        raise InputError(f"Say which domain's classes are meant: {some(domains)}.")
    domain, tree = domains[0], fit.trees[domains[0]]
    if level is None and tree.opening > 1:
        raise InputError(
            f"Say which level's classes are meant: the summary shows level {tree.opening}, "
            "and classes.csv level 1."
        )
    cut = fit.cuts(level)[domain]
    if isinstance(names, str):
        if domain not in known:
            raise InputError(f"The nodes of {domain!r} have no attribute {names!r}.")
        names = commonest_values(cut, known[domain])
    return domain, with_names(cut, names).names

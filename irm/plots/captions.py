"""What a fit's pictures say of each class, and how they tell its domain."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from string import ascii_uppercase, digits

from irm.blockmodel.posterior.tree.class_tree import Cut
from irm.blockmodel.posterior.tree.posterior import TreePosterior
from irm.plots.class_graph import Caption
from irm.plots.style import COLOURS, COOL, WARM
from irm.relations.categories import as_numbers
from irm.relations.data import Relation
from irm.relations.listing import LINK
from irm.relations.summary import is_relation_domain

#: Letters in one line of members.
_LINE = 26
_BARE_ID = re.compile(r"\D?\d+")


@dataclass(frozen=True)
class Look:
    """Where there are several kinds of node, each has its own letter, colours and shape."""

    letter: str = ""
    palette: Sequence[str] = COLOURS
    square: bool = False

    def colour(self, number: int) -> str:
        return self.palette[number % len(self.palette)]

    def mark(self, number: int) -> str:
        return f"{self.letter}{number + 1}"


def look_of(fit: TreePosterior, domain: str) -> Look:
    kinds = [own for own in fit.data.domains if not is_relation_domain(own)]
    if len(kinds) < 2 or domain not in kinds:
        return Look()
    letters, place = [kind[:1].upper() for kind in kinds], kinds.index(domain)
    distinct = len(set(letters)) == len(letters) and all(map(str.isalpha, letters))
    letter = letters[place] if distinct else ascii_uppercase[place % 26]
    return Look(letter, (COOL, WARM)[place % 2], bool(place % 2))


def by_category(relation: Relation) -> list[Relation]:
    """Unordered categories as a relation of links each, under its name. Any other as it is."""
    if relation.holds.ordered:
        return [relation]
    nameless = f"{LINK}: " * (relation.name == LINK)
    return [replace(own, name=own.name.removeprefix(nameless)) for own in as_numbers(relation)]


def are_bare_ids(names: Sequence[str]) -> bool:
    """Such as 17 or n17, of which a list tells a reader nothing. Items A1 and C2 tell more."""
    return all(map(_BARE_ID.fullmatch, names)) and len({n.rstrip(digits) for n in names}) < 2


def captions_of(fit: TreePosterior, domain: str, cut: Cut) -> list[Caption]:
    """The user's name, the first trait, and the leading members unless they are bare ids."""
    nodes, look, captions = fit.data.domains[domain], look_of(fit, domain), []
    bare = are_bare_ids(nodes[:1000].tolist())
    described = cut.names, fit.ranked_members(domain, cut), fit.traits_of(domain, cut)
    for number, (name, members, traits) in enumerate(zip(*described, strict=True)):
        lines, leading = traits[:1], nodes[members[:8]].tolist()
        leading = [] if bare else leading
        while leading and len(lines) < 2:
            line = leading.pop(0)
            while leading and len(line) + 2 + len(leading[0]) <= _LINE:
                line += f", {leading.pop(0)}"
            lines.append(line)
        captions.append(
            Caption(look.mark(number), len(members), name, lines, look.colour(number), look.square)
        )
    return captions

"""Some of the relations as data of their own, and draws carried between them and the whole."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from irm.arrays import Ints
from irm.blockmodel.model.layout import Layout
from irm.blockmodel.model.terms import Model, split_into_terms
from irm.blockmodel.model.units import Units, model_for, with_relations
from irm.blockmodel.model.weights.latent import prefix_of
from irm.blockmodel.sampler.general.sampler import MONITORED
from irm.blockmodel.sampler.views.pooling import parted, unpooled
from irm.chains import Draw


@dataclass(frozen=True, eq=False)
class Whole:
    """All the units under one model. Stored draws follow its layout."""

    units: Units
    model: Model

    @cached_property
    def layout(self) -> Layout:
        everything = np.arange(len(self.units.unit_of))
        return self.units.lay_out(everything, self.units.data, replace(self.model, one_class=False))

    @cached_property
    def owners(self) -> dict[str, Ints]:
        """For a draw's entries that go by term, the term of each element."""
        layout, data = self.layout, self.units.data
        sides = layout.sides[layout.terms["side"][layout.drawn_sides]]
        numbers = np.arange(len(layout.terms))
        sizes = np.array(layout.sizes)[layout.terms["domain"][sides["term"], sides["position"]]]
        terms = split_into_terms(data, model_for(data, self.model))
        return {
            "a": numbers,
            "b": numbers,
            "kappa": sides["term"],
            "weights": np.repeat(sides["term"], sizes * sides["corrected"]),
            "counts": np.repeat(numbers, [len(term.cells) * term.latent for term in terms]),
        }

    def of_units(self, units: Ints | list[int]) -> "Subset":
        return Subset(self, np.flatnonzero(np.isin(self.units.unit_of, units)))


class Subset:
    def __init__(self, whole: Whole, relations: Ints, all_domains: bool = False) -> None:
        self.whole, self.relations, data = whole, relations, whole.units.data
        own = tuple(data.relations[r] for r in relations)
        self.data = replace(data, relations=own) if all_domains else with_relations(data, own)
        self.model = model_for(self.data, whole.model)
        if whole.units.is_fork[relations].any() or whole.units.relations > 1:
            # The verdict of one class is on all the relations together, and on them alone.
            self.model = replace(self.model, one_class=False)
        #: The numbers that its terms, domains and nodes have in the whole.
        self.terms = np.flatnonzero(np.isin([t.relation for t in whole.layout.origins], relations))
        kept = np.array([domain in self.data.domains for domain in data.domains])
        self.domains = np.flatnonzero(kept)
        self.nodes = np.flatnonzero(np.repeat(kept, whole.layout.sizes))
        self._places = {
            name: np.flatnonzero(np.isin(owner, self.terms)) for name, owner in whole.owners.items()
        } | {"partition": self.nodes, "alpha": self.domains}
        self._prefixes = {prefix_of(int(t)): prefix_of(own) for own, t in enumerate(self.terms)}

    @cached_property
    def layout(self) -> Layout:
        return self.whole.units.lay_out(self.relations, self.data, self.model)

    @property
    def unit_of_term(self) -> Ints:
        return self.whole.units.unit_of[self.relations][[t.relation for t in self.layout.origins]]

    def take(self, draw: Draw) -> Draw:
        """The draw as a fit of these relations alone would have it."""
        own = {name: draw[name] for name in MONITORED if name in draw} | unpooled(draw, self.terms)
        for name, value in draw.items():
            prefix, rest = parted(name)
            if prefix in self._prefixes:
                own[self._prefixes[prefix] + rest] = value
            elif name in self._places:
                own[name] = value[self._places[name]]
        if not self.model.degree_corrected or not len(self._places["weights"]):
            own = {k: v for k, v in own.items() if k not in ("kappa", "weights", "counts")}
        return own

    def put(self, own: Draw, draw: Draw) -> Draw:
        """The inverse: a copy of `draw` with these relations' part from `own`. Gaps hold 1."""
        draw, prefixes = dict(draw), {ours: theirs for theirs, ours in self._prefixes.items()}
        lengths = {name: len(owner) for name, owner in self.whole.owners.items()}
        lengths |= {"partition": self.whole.layout.nodes, "alpha": len(self.whole.layout.domains)}
        for name, value in own.items():
            prefix, rest = parted(name)
            if prefix in prefixes:
                draw[prefixes[prefix] + rest] = value
            elif name in self._places:
                draw[name] = np.array(draw.get(name, np.ones(lengths[name], value.dtype)))
                draw[name][self._places[name]] = value
        return draw

"""The graph schema that users hold."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from irm.output import export_text
from irm.schemas.model import ArcMechanism, ClassGraph
from irm.schemas.parser import built_in_schemas, read_schema
from irm.schemas.writing import to_toml
from irm.screen import ShortRepr

if TYPE_CHECKING:
    import networkx as nx

    from irm.schemas.scoring import Assignment, LogProbability, Parse


class Schema(ShortRepr, ClassGraph):
    """Classes of nodes and the arcs among them: a distribution over graphs."""

    @classmethod
    def load(cls, source: str | Path) -> "Schema":
        """A built-in schema by name, a TOML file, or the schema in a result folder."""
        read = read_schema(source)
        layers = {name: cls(**vars(layer)) for name, layer in read.layers.items()}
        return cls.typed(layers) if read.relations else layers[""]

    @staticmethod
    def built_in() -> list[str]:
        """The names that `load` knows."""
        return list(built_in_schemas())

    def to_toml(self) -> str:
        return to_toml(self)

    def save(self, path: str | Path, overwrite: bool = False) -> None:
        export_text(self.to_toml(), path, overwrite)

    def sample(
        self,
        sizes: Mapping[str, int] | Sequence[int] | None = None,
        seed: int | np.random.Generator | None = None,
        link_probability: float | None = None,
    ) -> "nx.DiGraph":
        """A graph whose nodes have the attribute "class", and "hidden" if their class is.

        Typed arcs give a multigraph whose edges have the attribute "relation".
        A class that `sizes` leaves out draws its size from its power law or, in a learned
        schema, keeps the size it had. `link_probability` replaces that of possible arcs.
        """
        from irm.schemas.sampling import sample_graph

        return sample_graph(self, sizes, np.random.default_rng(seed), link_probability)

    def score(
        self, graph: "nx.Graph", classes: "Assignment | None" = None, shared_labels: bool = False
    ) -> "LogProbability":
        """log P(graph | schema), summed over the nodes' classes; -inf if it is ungrammatical.

        For typed arcs, each edge names its relation in the attribute "relation".
        `classes` fixes them: a mapping from nodes, or the name of a node attribute. Nodes then
        count as numbered within their classes, unless `shared_labels` asks for the term of the sum.
        """
        from irm.schemas.scoring import score_graph

        return score_graph(self, graph, classes, shared_labels)

    def parse(self, graph: "nx.Graph", classes: "Assignment | None" = None) -> "Parse":
        """The nodes' classes, and the edges, if any, that make the graph ungrammatical."""
        from irm.schemas.scoring import parse_graph

        return parse_graph(self, graph, classes)

    def __str__(self) -> str:
        lines = [f"{'Learned schema' if self.learned else 'Schema'} {self.name}"]
        lines += [self.description] if self.description else []
        for known in self.classes[:30]:
            size = f"closed, size {known.size}" if known.size else "open"
            size += ", hidden" * known.hidden
            size += f", {len(known.members):,} known" if known.members else ""
            size += f", base rate {known.base_rate.mean:.2g}" if known.base_rate else ""
            for attribute, values in list(known.attributes.items())[:3]:
                size += (
                    f", {attribute} mostly {max(values, key=values.__getitem__)}" if values else ""
                )
            lines.append(f"  class {known.name}{f' ({known.label})' * bool(known.label)}: {size}")
        arcs = self.arcs
        for arc in arcs.head(60).itertuples(index=False):
            relation = getattr(arc, "relation", "")
            layer = self.layers[relation]
            chance = f", probability {arc.probability:.3g}" if arc.status == "possible" else ""
            how = layer.mechanisms.get((arc.source, arc.target), ArcMechanism())
            if how.sign is not None:
                chance += f", {max(how.sign, 1 - how.sign):.0%} "
                chance += "generative" if how.sign >= 0.5 else "preventive"
            chance += f", strength {how.strength.mean:.2g}" if how.strength else ""
            ends = f"{arc.source} {'->' if layer.directed else '--'} {arc.target}"
            lines.append(f"  {ends}{f' ({relation})' * bool(relation)}: {arc.status}{chance}")
        if len(self.classes) > 30 or len(arcs) > 60:
            lines.append(f"  ... {len(self.classes):,} classes and {len(arcs):,} arcs in all")
        return "\n".join(lines)

"""The parts of a fit's report that tell of its views and attributes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from irm.blockmodel.posterior.tree.posterior import TreePosterior
from irm.blockmodel.posterior.views import ViewPosterior
from irm.plots.views import attributes_diagram, view_diagram
from irm.relations.listing import counted, some
from irm.report.explorer import Cuts
from irm.report.page import Pick, Section, captioned

_VIEWS = (
    "A view is a set of relations, columns or attributes that sort the nodes in the same way. A "
    "relation's probability is the share of draws that put it in its view. views.csv and "
    "view_classes.csv list every relation and node."
)
_ATTRIBUTES = (
    "An attribute's probability is that it goes with the classes of some relation. Explained is "
    "the share of its entropy that those classes account for. Each bar is a class, divided by its "
    "members' values. Homophily is how many times as often like nodes link as unlike ones of the "
    "same classes."
)


@dataclass(frozen=True)
class ViewsReport:
    every: ViewPosterior
    #: By number, the views that are drawn, each as a fit of its own.
    views: Mapping[int, TreePosterior]

    @property
    def count(self) -> int:
        """Of views, or 0 if only attributes were sorted."""
        return int(self.every.views["view"].max()) if self.every.has_views else 0

    def views_section(self, fragment: bool = False) -> Section:
        table, numbers = self.every.views, sorted(self.every.view_counts)
        sizes = table["view"].value_counts().sort_index().tolist()
        lead = f"All {counted(len(table), 'relation')} share one view, and so one set of classes."
        if self.count > 1:
            lead = (
                f"The {len(table):,} relations and columns fall into {self.count} views, of "
                f"{', '.join(map(str, sizes[:-1]))} and {sizes[-1]}, and each view sorts the nodes "
                "in its own way."
            )
        if len(numbers) > 1:
            lead += f" Draws have {numbers[0]} to {numbers[-1]} views"
            lead += f", and {(table['probability'] >= 0.9).sum():,} of the {len(table):,} are in"
            lead += " theirs with a probability of 0.9 or more."
        classes = pd.concat(
            view.members().assign(view=number) for number, view in self.views.items()
        )
        columns = ["view", "domain", "class", "size", "probability", "stability", "members"]
        ranked = table.sort_values(["view", "probability"], ascending=[True, False])
        return Section(
            "Views",
            lead=lead,
            pick=Pick("View", [str(number + 1) for number in range(self.count)], ["view"]),
            figures=[
                captioned(view_diagram(number, view).draw(), f"View {number}")
                for number, view in self.views.items()
                if number > 1 or (self.count > 1 and not fragment)
            ],
            tables=[ranked[["view", "relation", "probability"]], classes[columns]],
            digits=2,
            notes=[_VIEWS],
        )

    def attributes_section(self, fit: TreePosterior, levels: Mapping[str, Cuts]) -> Section:
        table = self.every.attributes.sort_values("explained", ascending=False, kind="stable")
        drawn = {name: attributes_diagram(table, fit, cuts) for name, cuts in levels.items()}
        parts = [
            Section("", figures=[captioned(own.draw(), f"Attributes, {name}")] if own else [])
            for name, own in drawn.items()
        ]
        return Section(
            "Attributes",
            lead=_mattered(table["attribute"][table["probability"] > 0.5].tolist(), len(table)),
            by_level=parts,
            tables=[table if len(fit.data.domains) > 1 else table.drop(columns="domain")],
            digits=2,
            notes=[_ATTRIBUTES],
        )


def _mattered(names: Sequence[str], total: int) -> str:
    among = f"Of {counted(total, 'attribute')}"
    if not names:
        return f"{among}, none has a clear bearing on the classes."
    verb = "informs" if len(names) == 1 else "inform"
    return f"{among}, {len(names):,} probably {verb} the classes: {some(names, 6)}."

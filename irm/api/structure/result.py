"""What `learn_structure` returns."""

from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any

import networkx as nx
import numpy as np
import pandas as pd

from irm.chains import Diagnostics, Run
from irm.chains.clock import CpuClock
from irm.errors import InputError
from irm.output import export_text, json_text, saving, versions, write_csv, write_text
from irm.remarks import remark
from irm.schemas.schema import Schema
from irm.structure import export
from irm.structure.problem import Problem
from irm.structure.summary import Beliefs, summary_classes, summary_edges, updated_schema

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMAT = 1
RESULT_FILES = (
    *("edges.csv", "graph.csv", "classes.csv", "schema.toml"),
    *("network.dot", "network.bif", "summary.json", "report.html"),
)


@dataclass(frozen=True, eq=False, repr=False)
class StructurePosterior:
    """The posterior over causal networks, and over their variables' classes."""

    problem: Problem
    beliefs: Beliefs
    #: None when the posterior is exact.
    run: Run | None
    given_schema: Schema | None
    settings: dict[str, Any]
    seed: int
    clock: CpuClock

    @property
    def variables(self) -> list[str]:
        return list(self.problem.observations.names)

    @property
    def states(self) -> dict[str, list[str]]:
        return dict(zip(self.variables, map(list, self.problem.observations.states), strict=True))

    @property
    def matrix(self) -> pd.DataFrame:
        """Edge probabilities, with a row for each source and a column for each target."""
        return pd.DataFrame(self.beliefs.edges, self.variables, self.variables, copy=True)

    @cached_property
    def edges(self) -> pd.DataFrame:
        """Every ordered pair of variables, most probable first."""
        sources, targets = np.nonzero(~np.eye(self.problem.nodes, dtype=bool))
        names, probability = np.array(self.variables, object), self.beliefs.edges[sources, targets]
        table = pd.DataFrame(
            {"source": names[sources], "target": names[targets], "probability": probability}
        )
        return table.sort_values("probability", ascending=False, kind="stable", ignore_index=True)

    @cached_property
    def graph(self) -> pd.DataFrame:
        """One acyclic graph: the pairs whose two directions together pass one half."""
        names = self.variables
        edges = [(names[one], names[other]) for one, other in summary_edges(self.beliefs.edges)]
        return pd.DataFrame(edges, columns=["source", "target"], dtype=object)

    @cached_property
    def classes(self) -> pd.DataFrame:
        return summary_classes(self.problem, self.beliefs.labels, self.given_schema)

    @property
    def diagnostics(self) -> Diagnostics | None:
        """None when the posterior is exact."""
        return None if self.run is None else self.run.diagnostics

    @property
    def converged(self) -> bool:
        """The chains pass the usual checks, and no edge divides them."""
        return self.run is None or (self.run.diagnostics.converged and not self.beliefs.disputed)

    @property
    def statement(self) -> str:
        if self.run is None:
            return "Exact: every acyclic graph was listed."
        count, usual = self.beliefs.disputed, self.run.diagnostics
        if not count:
            return usual.statement
        divided = f"Chains differ by more than one half on {count} edge{'s' * (count > 1)}."
        if usual.converged:
            return f"Not converged. {divided} Run longer (--draws), or with more --chains."
        return f"{usual.statement} {divided}"

    def to_schema(self) -> Schema:
        """The given schema, if any, updated with this system's classes and expected links."""
        return updated_schema(self.beliefs, self.classes, self.given_schema)

    @property
    def schema(self) -> Schema:
        return self.to_schema()

    def to_networkx(self) -> nx.DiGraph:
        """The summary graph with every variable. Nodes have "class" and edges "probability";
        under noisy-OR they also have a fitted "background" and "power"."""
        return self._network.copy()

    @cached_property
    def _network(self) -> nx.DiGraph:
        """Every export and picture starts from it, and fitting noisy-OR's powers takes time."""
        graph, names = nx.DiGraph(), self.variables
        for node, label in zip(names, self.classes["class"], strict=True):
            graph.add_node(node, **{"class": label})
        for source, target in self.graph.itertuples(index=False):
            probability = self.beliefs.edges[names.index(source), names.index(target)]
            graph.add_edge(source, target, probability=float(probability))
        for child, node in enumerate(names if self.problem.likelihood.name == "noisy-or" else ()):
            parents = [names.index(parent) for parent in graph.pred[node]]
            fitted = export.fit_noisy_or(self.problem.observations, child, parents).tolist()
            graph.nodes[node]["background"] = fitted[0]
            for edge, power in zip(graph.pred[node].values(), fitted[1:], strict=True):
                edge["power"] = power
        return graph

    def to_dot(self, path: str | PathLike[str] | None = None, overwrite: bool = False) -> str:
        """The summary graph for Graphviz. It is also written to `path`, if one is given."""
        return export_text(export.to_dot(self.to_networkx()), path, overwrite)

    def to_bif(self, path: str | PathLike[str] | None = None, overwrite: bool = False) -> str:
        """The summary graph with fitted tables. It is also written to `path`, if one is given."""
        data, size = (
            self.problem.observations,
            self.problem.likelihood.sample_size(self.beliefs.shapes),
        )
        return export_text(export.to_bif(self.to_networkx(), data, size), path, overwrite)

    def plot(self, kind: str = "network") -> "Figure":
        """One of network, matrix, schema and traces."""
        from irm.plots.structure import plot_structure

        return plot_structure(self, kind)

    @property
    def summary(self) -> dict[str, Any]:
        """What `summary.json` holds."""
        seconds = self.clock.seconds if self.run is None else self.clock.with_chains(self.run)
        verdict = {"converged": self.converged, "statement": self.statement}
        usual = {} if self.run is None else self.run.diagnostics.to_dict()
        return {
            "format": FORMAT,
            "input": self.problem.observations.description,
            "variables": self.problem.nodes,
            "rows": len(self.problem.observations.codes),
            "states": self.states,
            "settings": self.settings,
            "seed": self.seed,
            "edges": len(self.graph),
            "expected_edges": self.beliefs.edges.sum(),
            "classes": self.classes["class"].nunique(),
            "sample_size": self.problem.likelihood.sample_size(self.beliefs.shapes),
            "converged": self.converged,
            "diagnostics": usual | verdict | {"disputed_edges": self.beliefs.disputed},
            "moves": {} if self.run is None else self.run.acceptance,
            "versions": versions(),
            "cpu_seconds": seconds,
        }

    def save(
        self, folder: str | PathLike[str], report: bool = True, overwrite: bool = False
    ) -> None:
        """Write the results. Only an unedited earlier one is replaced, unless `overwrite`."""
        finished = self.run is None or not self.run.interrupted
        with saving(folder, "learn", overwrite, finished) as draft:
            with self.clock.phase("write"):
                for name in ("edges", "graph", "classes"):
                    write_csv(draft / f"{name}.csv", getattr(self, name))
                write_text(draft / "schema.toml", self.to_schema().to_toml())
                write_text(draft / "network.dot", self.to_dot())
                try:
                    bif = self.to_bif()
                except InputError as error:
                    remark(f"No network.bif. {error}")
                else:
                    write_text(draft / "network.bif", bif)
                if report:
                    from irm.report.structure import structure_page

                    write_text(draft / "report.html", structure_page(self))
            write_text(draft / "summary.json", json_text(self.summary))

    @property
    def headline(self) -> str:
        given, count = self.given_schema, self.classes["class"].nunique()
        prior = f"the schema {given.name}" if given else f"the {self.settings['prior']} prior"
        return (
            f"{len(self.graph)} edge{'s' * (len(self.graph) != 1)} among {self.problem.nodes} "
            f"variable{'s' * (self.problem.nodes != 1)} in {count} class{'es' * (count != 1)}, "
            f"under {prior} and the {self.settings['likelihood']} likelihood (seed {self.seed})."
        )

    @property
    def graph_table(self) -> pd.DataFrame:
        """The summary graph's edges, with the probability of each and of its reverse."""
        turned = self.edges.set_axis(["target", "source", "reversed"], axis=1)
        return self.edges.merge(self.graph).merge(turned)

    def __repr__(self) -> str:
        lines, table = [self.headline, self.statement], self.graph_table
        if len(table):
            lines.append(table.head(20).to_string(index=False, float_format="%.2f"))
        if len(table) > 20:
            lines.append(f"... and {len(table) - 20} more")
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        from irm.report.structure import structure_page

        return structure_page(self, fragment=True)

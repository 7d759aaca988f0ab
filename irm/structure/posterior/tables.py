"""What the draws or the enumeration say, as tables and graphs under the variables' names."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from irm.arrays import Floats
from irm.chains import Diagnostics, Run
from irm.chains.schedule import MIN_DRAWS
from irm.schemas.schema import Schema
from irm.structure.exact.enumeration import Enumeration, enumerate_posterior
from irm.structure.networks.draws import Draws
from irm.structure.networks.powers import edge_powers
from irm.structure.networks.variables import Variables
from irm.structure.posterior import export
from irm.structure.posterior.orientation import oriented_by
from irm.structure.posterior.summary import (
    Beliefs,
    beliefs_of_enumeration,
    beliefs_of_run,
    summary_classes,
    summary_edges,
)
from irm.structure.posterior.updating import updated_schema
from irm.structure.priors.schema_mixture import KINDS
from irm.structure.problem import Problem
from irm.structure.sampler.job import LearningJob
from irm.structure.sampler.single import StructureSampler

#: An edge probability with a larger Monte Carlo error is counted as rough.
ROUGH = 0.05


@dataclass(frozen=True, eq=False, repr=False)
class GraphPosterior:
    """The posterior over causal networks, and over their variables' classes."""

    job: LearningJob
    #: None when the posterior is exact.
    run: Run | None
    #: Its place among the job's systems.
    system: int = field(default=0, kw_only=True)

    def __post_init__(self) -> None:
        _ = self.beliefs  # so that a problem with no answer fails at once

    @cached_property
    def beliefs(self) -> Beliefs:
        if self.run is None:
            return beliefs_of_enumeration(self.problem, self._enumeration)
        return beliefs_of_run(self.problem, self.run)

    @cached_property
    def _enumeration(self) -> Enumeration:
        others = [other for other in self.job.problems if other is not self.problem]
        return enumerate_posterior(self.problem, others)

    @cached_property
    def draws(self) -> Draws:
        problem, reading = self.problem, self.job.settings.get("reading", {})
        lags = problem.placement.lags
        variables = Variables(problem.observations, problem.likelihood.scales, lags, reading)
        if self.run is None:
            return Draws.of_enumeration(problem, variables, self._enumeration)
        return Draws.of_run(problem, variables, self.run)

    @property
    def problem(self) -> Problem:
        return self.job.problems[self.system]

    @property
    def given_schema(self) -> Schema | None:
        return self.job.schema

    @property
    def seed(self) -> int:
        return self.job.plan.seed

    @property
    def settings(self) -> dict[str, Any]:
        given = self.job.settings | {"max_parents": self.problem.max_parents}
        given["likelihood"] = given.get("sampled_under", self.problem.likelihood.name)
        if self.run is None:
            return given
        plan = self.job.plan
        largest = max(self.job.problems, key=lambda problem: problem.nodes)
        cap = plan.max_sweeps or StructureSampler(largest).most_sweeps
        return given | {"chains": plan.chains, "draws": plan.draws, "max_sweeps": cap}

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
        return self._by_pair(self.beliefs.edges)

    @cached_property
    def edge_errors(self) -> pd.DataFrame:
        """The same rows, with the Monte Carlo standard `error` of each probability."""
        errors = self._by_pair(self.beliefs.errors).rename(columns={"probability": "error"})
        return self.edges.merge(errors, how="left")

    @cached_property
    def ancestors(self) -> pd.DataFrame:
        """The same for directed paths: the probability that one variable affects another."""
        return self._by_pair(self.draws.ancestors)

    def _by_pair(self, matrix: Floats) -> pd.DataFrame:
        sources, targets = np.nonzero(~np.eye(self.problem.nodes, dtype=bool))
        names, probability = np.array(self.variables, object), matrix[sources, targets]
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
    def cpdag(self) -> pd.DataFrame:
        """The summary graph's edges, with what each is `oriented_by`. One is not `directed` if
        the draws disagree on it, or if an equivalent graph turns it and nothing else tells."""
        chances = self.beliefs.edges
        reasons = np.array(oriented_by(self.problem, summary_edges(chances), chances), object)
        return self.graph.assign(
            directed=reasons != "", oriented_by=pd.Series(reasons, dtype=object)
        )

    @property
    def powers(self) -> pd.DataFrame | None:
        """Under noisy-OR, for each edge of the summary graph and given that it is there: the
        chance that it is `preventive`, and its `power`, negative if so, with a 95% interval."""
        return None if self._powers is None else self.graph.join(self._powers[0])

    @property
    def preventive_share(self) -> float | None:
        """Under noisy-OR, the probability that one more edge would be preventive."""
        return None if self._powers is None else self._powers[1]

    @cached_property
    def _powers(self) -> tuple[pd.DataFrame, float] | None:
        if self.problem.likelihood.name != "noisy-or":
            return None
        edges = summary_edges(self.beliefs.edges)
        return edge_powers(self.draws, edges, np.random.default_rng(self.seed))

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
        count, usual, found = self.beliefs.disputed, self.run.diagnostics, self.beliefs.estimates
        if found is None or usual.draws < MIN_DRAWS or usual.interrupted:
            return usual.statement
        error = f"The largest Monte Carlo error of an edge is {found.error.max():.2f}."
        if usual.converged and not count:
            return f"{usual.statement} {error}"
        if found.settled:
            return (
                f"Not converged by R-hat and sample size, but after {usual.sweeps:,} sweeps the "
                f"edge probabilities have settled, and you can report them. {error}"
            )
        rough = int(np.triu(np.maximum(found.error, found.error.T) > ROUGH).sum())
        divided = f" Chains differ by more than one half on {count} edge{'s' * (count > 1)}."
        return (
            f"Not converged after {usual.sweeps:,} sweeps: {rough} pair{'s' * (rough != 1)} of "
            f"variables ha{'s' if rough == 1 else 've'} a Monte Carlo error above {ROUGH}."
            f"{divided * (count > 0)} Report only edges whose error is small, or go on with "
            f"`irm resume` and --draws {4 * usual.sweeps}."
        )

    def to_schema(self) -> Schema:
        """The given schema, if any, updated with this system's classes and expected links."""
        return updated_schema([(self.problem, self.beliefs)], self.given_schema)

    @property
    def schema(self) -> Schema:
        return self.to_schema()

    def to_networkx(self) -> nx.DiGraph:
        """The summary graph with every variable. Nodes have "class" and edges "probability"
        and "oriented_by". Noisy-OR adds a fitted "background" and "power"."""
        return self._network.copy()

    @cached_property
    def _network(self) -> nx.DiGraph:
        """Every export and picture starts from it, and fitting noisy-OR's powers takes time."""
        graph, names = nx.DiGraph(), self.variables
        for node, label in zip(names, self.classes["class"], strict=True):
            graph.add_node(node, **{"class": label})
        for source, target, _, reason in self.cpdag.itertuples(index=False):
            probability = self.beliefs.edges[names.index(source), names.index(target)]
            graph.add_edge(source, target, probability=float(probability), oriented_by=reason)
        for child, node in enumerate(names if self.problem.likelihood.name == "noisy-or" else ()):
            parents = [names.index(parent) for parent in graph.pred[node]]
            fitted = export.fit_noisy_or(self.problem.observations, child, parents).tolist()
            graph.nodes[node]["background"] = fitted[0]
            for edge, power in zip(graph.pred[node].values(), fitted[1:], strict=True):
                edge["power"] = power
        return graph

    @property
    def doubt(self) -> dict[str, float] | None:
        """The share of what a learned schema says that is wrong here, for each kind of statement
        that the data could test. None without a learned schema."""
        said, shares = self.problem.prior.doubtful, self.beliefs.doubt
        if said is None or shares is None:
            return None
        rated = self.problem.prior.rates is not None
        tested = {"classes": said.recalled.any(), "arcs": True, "rates": rated}
        return {kind: float(s) for kind, s in zip(KINDS, shares, strict=False) if tested[kind]}

    @property
    def doubt_statement(self) -> str:
        said, doubt = self.problem.prior.doubtful, self.doubt
        if said is None or doubt is None:
            return ""
        shares = ", ".join(f"{share:.0%} of its {kind}" for kind, share in doubt.items())
        return f"Doubt in the schema: {shares} (beforehand, {said.doubt:.0%})."

    @property
    def prior_name(self) -> str:
        given = self.given_schema
        return f"the schema {given.name}" if given else f"the {self.job.settings['prior']} prior"

    @property
    def headline(self) -> str:
        prior, count = self.prior_name, self.classes["class"].nunique()
        return (
            f"{len(self.graph)} edge{'s' * (len(self.graph) != 1)} among {self.problem.nodes} "
            f"variable{'s' * (self.problem.nodes != 1)} in {count} class{'es' * (count != 1)}, "
            f"under {prior} and the {self.settings['likelihood']} likelihood (seed {self.seed})."
        )

    @property
    def graph_table(self) -> pd.DataFrame:
        """The summary graph's edges, for reading: the probability that each pair is `linked`, and
        that of its `direction` given the link, which is left out where it is open."""
        turned = self.edges.set_axis(["target", "source", "reversed"], axis=1)
        table = self.edge_errors.merge(self.cpdag).merge(turned)
        linked = (table["probability"] + table["reversed"]).clip(upper=1)
        table = table.assign(
            edge=np.where(table["directed"], "->", "--"),
            linked=linked,
            direction=(table["probability"] / linked).where(table["directed"]),
            oriented_by=table["oriented_by"].where(table["directed"], "open"),
        )[["source", "edge", "target", "linked", "direction", "oriented_by", "error"]]
        return table if self.powers is None else table.merge(self.powers[[*self.graph, "power"]])

    def __repr__(self) -> str:
        lines = [*filter(None, (self.headline, self.statement, self.doubt_statement))]
        table = self.graph_table
        if len(table):
            lines.append(table.head(20).to_string(index=False, float_format="%.2f", na_rep=""))
        if len(table) > 20:
            lines.append(f"... and {len(table) - 20} more")
        return "\n".join(lines)

"""What the draws or the enumeration say, as tables and graphs under the variables' names."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, cast

import networkx as nx
import numpy as np
import pandas as pd

from irm.arrays import Bools, Floats
from irm.chains import Diagnostics, Run
from irm.chains.schedule import MIN_DRAWS
from irm.schemas.schema import Schema
from irm.structure.exact.enumeration import Enumeration, enumerate_posterior
from irm.structure.hidden.draws import HiddenDraws
from irm.structure.hidden.space import space_of
from irm.structure.likelihoods.mechanisms import NoisyOr
from irm.structure.networks.completed import fitted_network
from irm.structure.networks.draws import Draws
from irm.structure.networks.fitting import fit_network
from irm.structure.networks.network import Network
from irm.structure.networks.powers import edge_powers
from irm.structure.networks.variables import Variables
from irm.structure.posterior import export, hidden_causes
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
#: If no more of the draws have a hidden cause, networks and effects are of the others.
_NEGLIGIBLE = 0.025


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
        draws, hidden = Draws.of_run(problem, variables, self.run), self._hidden
        if hidden and (hidden.counts > 0).mean() > _NEGLIGIBLE:
            return replace(draws, hidden=hidden)
        if hidden and hidden.counts.any():
            weights = np.repeat(hidden.counts == 0, len(draws.weights) // len(hidden.counts))
            return replace(draws, weights=weights / weights.sum())
        return draws

    @cached_property
    def _hidden(self) -> HiddenDraws | None:
        space = space_of(self.job)
        return HiddenDraws(space, self.run) if space and self.run else None

    @cached_property
    def _whole(self) -> tuple[Problem, Beliefs]:
        """With the hidden causes that most draws have, as further nodes."""
        if not (hidden := self._hidden) or not hidden.names:
            return self.problem, self.beliefs
        beliefs = hidden_causes.with_hidden(self.beliefs, hidden)
        return hidden.space.problem(len(hidden.names)), beliefs

    @cached_property
    def _summary(self) -> dict[tuple[int, int], str]:
        """The summary graph's edges among those nodes, and what orients each."""
        problem, beliefs = self._whole
        edges = summary_edges(beliefs.edges)
        return dict(zip(edges, oriented_by(problem, edges, beliefs.edges), strict=True))

    @property
    def _recorded_edges(self) -> list[tuple[int, int]]:
        return [edge for edge in self._summary if max(edge) < self.problem.nodes]

    @cached_property
    def hidden_roles(self) -> pd.DataFrame:
        """`hidden`, with the size of each variable's `correlation` with the hidden cause."""
        return hidden_causes.roles(self._hidden)

    @property
    def hidden(self) -> pd.DataFrame:
        """For each hidden cause that most draws have, the probability that a variable is a `cause`
        or an `effect` of it. Most probable first and, among equals, the most correlated."""
        return self.hidden_roles.drop(columns="correlation")

    @property
    def hidden_causes(self) -> pd.DataFrame:
        """Those hidden causes, each with the `probability` that there is one, and its `class`."""
        table = self._classes.iloc[self.problem.nodes :].rename(columns={"node": "hidden"})
        chances = self._hidden.named.probability if self._hidden else np.zeros(0)
        table = table.assign(probability=chances).reset_index(drop=True)
        return table[["hidden", "probability", "class"]]

    @property
    def hidden_count(self) -> pd.Series:
        """The probability of each number of hidden causes."""
        counts = self._hidden.counts if self._hidden else np.zeros(1, int)
        return pd.Series(np.bincount(counts) / len(counts), name="probability").rename_axis("count")

    @cached_property
    def confounded(self) -> pd.DataFrame:
        """Every pair of variables, with the probability that it has a hidden parent in common."""
        nodes = self.problem.nodes
        chances = self._hidden.confounded if self._hidden else np.zeros((nodes, nodes))
        table = self._by_pair(chances, ~np.tri(nodes, dtype=bool))
        return table.set_axis(["first", "second", "probability"], axis=1)

    @property
    def hidden_statement(self) -> str:
        if not self._hidden:
            return "Hidden causes are assumed away."
        found = self.hidden_causes[["hidden", "probability"]].itertuples(index=False)
        lines = [hidden_causes.describe(self.hidden_roles, *cause) for cause in found]
        some = 1 - float(self.hidden_count[0])
        opening = "No hidden cause stands out" + f" (any: {some:.2f})" * (some > _NEGLIGIBLE) + ". "
        assumed = "One of just two variables can look like an edge, and is then taken for one."
        return (
            "\n".join([*lines, assumed.replace("One", "A hidden cause")])
            if lines
            else opening + assumed
        )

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

    def _by_pair(self, matrix: Floats, listed: Bools | bool = True) -> pd.DataFrame:
        sources, targets = np.nonzero(~np.eye(self.problem.nodes, dtype=bool) & listed)
        names, probability = np.array(self.variables, object), matrix[sources, targets]
        table = pd.DataFrame(
            {"source": names[sources], "target": names[targets], "probability": probability}
        )
        return table.sort_values("probability", ascending=False, kind="stable", ignore_index=True)

    @cached_property
    def graph(self) -> pd.DataFrame:
        """One acyclic graph: the pairs whose two directions together pass one half."""
        names = self.variables
        edges = [(names[one], names[other]) for one, other in self._recorded_edges]
        return pd.DataFrame(edges, columns=["source", "target"], dtype=object)

    @cached_property
    def cpdag(self) -> pd.DataFrame:
        """The summary graph's edges, with what each is `oriented_by`. One is not `directed` if
        the draws disagree on it, or if an equivalent graph turns it and nothing else tells."""
        reasons = np.array([self._summary[edge] for edge in self._recorded_edges], object)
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
        return edge_powers(self.draws, self._recorded_edges, np.random.default_rng(self.seed))

    @cached_property
    def classes(self) -> pd.DataFrame:
        return self._classes.iloc[: self.problem.nodes]

    @cached_property
    def _classes(self) -> pd.DataFrame:
        return summary_classes(self._whole[0], self._whole[1].labels, self.given_schema)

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
        return updated_schema([self._whole], self.given_schema)

    @property
    def schema(self) -> Schema:
        return self.to_schema()

    def to_networkx(self) -> nx.DiGraph:
        """The summary graph with every variable. Nodes have "class" and edges "probability"
        and "oriented_by". Noisy-OR adds a fitted "background" and "power". The hidden causes that
        most draws have are nodes too, marked "hidden"."""
        return self._network.copy()

    @cached_property
    def _network(self) -> nx.DiGraph:
        """Every export and picture starts from it, and fitting noisy-OR's powers takes time."""
        (problem, beliefs), graph = self._whole, nx.DiGraph()
        names = problem.observations.names
        for node, label in zip(names, self._classes["class"], strict=True):
            graph.add_node(node, **{"class": label})
        nx.set_node_attributes(graph, dict.fromkeys(names[self.problem.nodes :], True), "hidden")
        for (source, target), reason in self._summary.items():
            chance = float(beliefs.edges[source, target])
            graph.add_edge(names[source], names[target], probability=chance, oriented_by=reason)
        for child, node in enumerate(names if problem.likelihood.name == "noisy-or" else ()):
            if problem is self.problem:
                parents = [names.index(parent) for parent in graph.pred[node]]
                fitted = export.fit_noisy_or(problem.observations, child, parents).tolist()
            else:
                mechanism = cast(NoisyOr, self._fitted.mechanisms[child])
                fitted = [float(mechanism.background), *mechanism.powers.tolist()]
            graph.nodes[node]["background"] = fitted[0]
            for edge, power in zip(graph.pred[node].values(), fitted[1:], strict=True):
                edge["power"] = power
        return graph

    def to_network(self) -> Network:
        """The summary graph with fitted parameters."""
        return self._fitted

    @cached_property
    def _fitted(self) -> Network:
        if self._hidden and self._hidden.names:
            return fitted_network(self._hidden, self.draws.variables, [*self._summary], self.seed)
        rng = np.random.default_rng(self.seed)
        return fit_network(self.draws, self.to_networkx(), self.beliefs.shapes, rng)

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
        hidden = len(self.hidden_causes)
        more = f" and {hidden} hidden cause{'s' * (hidden > 1)}" if hidden else ""
        return (
            f"{len(self.graph)} edge{'s' * (len(self.graph) != 1)}{more} among "
            f"{self.problem.nodes} variable{'s' * (self.problem.nodes != 1)} "
            f"in {count} class{'es' * (count != 1)}, "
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
        lines += [self.hidden_statement] * bool(self._hidden)
        return "\n".join(lines)

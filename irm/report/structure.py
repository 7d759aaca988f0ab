"""The report of `irm learn`."""

from collections import defaultdict
from collections.abc import Sequence

import networkx as nx
import numpy as np
import pandas as pd

from irm.chains import Run
from irm.plots.class_graph import plot_schema
from irm.plots.structure import plot_structure
from irm.plots.traces import plot_traces
from irm.relations.listing import counted, some
from irm.report.page import Pick, Section, captioned, render_page, short_name
from irm.schemas.from_blocks import ARC_RULE
from irm.schemas.schema import Schema
from irm.structure.hidden.space import space_of
from irm.structure.posterior.export import has_head
from irm.structure.posterior.tables import GraphPosterior

_VARIABLE = "chosen variable"
#: From this probability on, a pair that the summary graph lacks is listed as possible.
_POSSIBLE, _MOST_INDIRECT = 0.1, 10
_REASONS = {
    "knowledge": "your tiers, or the edges that you required or forbade",
    "intervention": "rows in which a variable was set",
    "collider": "two causes that meet without being linked, and what follows from that",
    "schema": "the schema's classes, and not the data alone",
    "form": "the shape of the dependence, which holds only if the likelihood's form does",
}
_HIDDEN_ENDS = ("affects", "is affected by", "linked, direction open")
_ARROWS = {"->": "→", "--": "—"}


def structure_page(posterior: GraphPosterior, fragment: bool = False) -> str:
    """The whole page or, for a notebook, its first section."""
    edges, observations = posterior.graph_table, posterior.problem.observations
    reasons = [name for name in _REASONS if name in set(edges["oriented_by"])]
    sections = [
        Section(
            "What was found",
            lead=f"{_hidden_findings(posterior)} {_findings(posterior)}".strip(),
            warning="" if posterior.converged else posterior.statement,
            figures=[captioned(plot_structure(posterior, "network"), "Causal network")],
            tables=[_for_reading(edges)] * bool(len(edges)),
            digits=2,
            notes=[
                "Linked is the probability of an edge either way. A pair is drawn when that is "
                "above one half, and is fainter the less sure it is. Direction is the probability "
                "of the arrow, given the link. Error is the Monte Carlo error.",
                *(f"Oriented by {name}: {_REASONS[name]}." for name in reasons),
                *["Open: the data do not tell which end is the cause."]
                * ("open" in set(edges["oriented_by"])),
            ],
        )
    ]
    hidden = posterior.hidden_causes["hidden"].tolist()
    if hidden or (posterior.confounded["probability"] >= _POSSIBLE).any():
        sections.append(_hidden_section(posterior))
    if not fragment:
        schema = posterior.to_schema()
        sections += [
            Section(
                "Causes of a variable",
                pick=Pick(
                    "Variable", [*posterior.variables, *hidden], [_VARIABLE], offers_all=False
                ),
                tables=[_causes(posterior)],
                digits=2,
                notes=[
                    "For a direct cause or effect, the probability is of that arrow; for an open "
                    "or possible link, of an edge either way; for an indirect cause, of a path. "
                    "The command irm effect says how large an effect is."
                ],
            ),
            Section(
                "Checks",
                [observations.description, posterior.headline],
                tables=[_checks(posterior)],
            ),
            Section(
                "Edge probabilities",
                figures=[captioned(plot_structure(posterior, "matrix"), "Edge probabilities")],
                notes=["Sorted by class. An open edge's probability is shared by its two cells."],
            ),
            Section(
                "Classes and schema",
                [*filter(None, [posterior.doubt_statement])],
                [captioned(plot_structure(posterior, "schema"), "Schema")],
                [posterior.classes.drop(columns="domain").sort_values("class"), schema.arcs],
                digits=2,
                notes=[_arc_key(schema)],
            ),
        ]
        if (run := posterior.run) is not None:
            figures, tables = [plot_structure(posterior, "traces")], [run.diagnostics.table]
            sections.append(Section("Convergence", [posterior.statement], figures, tables))
    return render_page(f"Causal network of {short_name(observations.source)}", sections, fragment)


def _findings(posterior: GraphPosterior) -> str:
    noun = "recorded variable" if len(posterior.hidden_causes) else "variable"
    edges, among = posterior.graph_table, f"Among {counted(posterior.problem.nodes, noun)}"
    if not len(edges):
        return f"{among}, no pair is more likely than not to be directly linked."
    count, sure = len(edges), int((edges["linked"] >= 0.9).sum())
    reasons = edges["oriented_by"].value_counts()
    left = int(reasons.get("open", 0))
    by = ", ".join(f"{n} by {name}" for name, n in reasons.items() if name != "open")
    directions = (
        "The data settle no direction, so report links and not causes."
        if left == count
        else f"The direction is settled for {count - left} ({by})"
        + f" and open for {left}, which can be reported only as linked" * bool(left)
        + "."
    )
    return (
        f"{among}, {counted(count, 'pair')} {'is' if count == 1 else 'are'} probably linked "
        f"directly, {sure} with a probability of 0.9 or more. {directions}"
    )


def _hidden_findings(posterior: GraphPosterior) -> str:
    chances, roles = posterior.hidden_causes["probability"], posterior.hidden
    if not len(chances):
        some_chance = 1 - posterior.hidden_count[0]
        unsure = f"A hidden cause is possible (probability {some_chance:.2f}), but none stands out."
        return unsure if some_chance >= _POSSIBLE else ""
    effects = roles.query("role == 'effect' and probability > 0.5")["variable"].nunique()
    found = counted(len(chances), "hidden cause")
    return (
        f"The data suggest {found}, {(chances >= 0.9).sum()} with a probability of 0.9 or more, "
        f"behind {counted(effects, 'variable')}."
    )


def _hidden_section(posterior: GraphPosterior) -> Section:
    graph, causes = posterior.to_networkx(), posterior.hidden_causes
    correlations = posterior.hidden_roles.set_index(["hidden", "variable"])["correlation"].to_dict()
    ends: dict[str, dict[str, list[str]]] = {title: defaultdict(list) for title in _HIDDEN_ENDS}
    affects, affected, linked = ends.values()
    for cause, effect in sorted(graph.edges, key=lambda edge: -correlations.get(edge, 0)):
        directed = has_head(graph, cause, effect)
        (affects if directed else linked)[cause].append(effect)
        (affected if directed else linked)[effect].append(cause)
    for title, own in ends.items():
        if any(listed := [", ".join(own[name]) for name in causes["hidden"]]):
            causes[title] = listed
    counts = posterior.hidden_count[posterior.hidden_count >= 0.01]
    pairs = posterior.confounded[posterior.confounded["probability"] >= _POSSIBLE]
    pairs = pairs.rename(columns={"probability": "probability of a shared hidden cause"})
    spread = ", ".join(f"{count} ({chance:.2f})" for count, chance in counts.items())
    return Section(
        "Hidden causes",
        [f"Their number, with its probability: {spread}."],
        tables=[table for table in (causes, pairs) if len(table)],
        digits=2,
        notes=[
            "A hidden cause has no column. It is listed, and drawn grey with a dashed outline, if "
            "most draws have it; its variables come most correlated first. hidden.csv and "
            "confounded.csv have all the probabilities.",
            "Its arrows to variables follow the draws, which take it to affect the variables that "
            "reveal it. The data alone may not rule out that one of them is its cause.",
        ],
    )


def _for_reading(edges: pd.DataFrame) -> pd.DataFrame:
    return edges.assign(edge=edges["edge"].replace(_ARROWS)).rename(
        columns={"oriented_by": "oriented by"}
    )


def _causes(posterior: GraphPosterior) -> pd.DataFrame:
    """For each variable: its causes first, then its other links."""
    names, chances, paths = posterior.variables, posterior.beliefs.edges, posterior.draws.ancestors
    graph, rows = posterior.to_networkx(), []
    settled = nx.DiGraph(e for *e, reason in graph.edges(data="oriented_by") if reason)
    roles = ["direct cause", "indirect cause", "linked, direction open", "possibly linked"]
    roles.append("direct effect")
    hidden = _hidden_rows(posterior)
    for own, name in enumerate(names):
        linked, found = np.minimum(chances[own] + chances[:, own], 1), []
        above = nx.ancestors(settled, name) if name in settled else set()
        indirect = [other for other in np.argsort(-paths[:, own]) if names[other] in above]
        for other in {*np.flatnonzero(linked >= _POSSIBLE), *indirect[:_MOST_INDIRECT]}:
            into, out = graph.pred[name].get(names[other]), graph.succ[name].get(names[other])
            reason = (into or out or {}).get("oriented_by", "")
            if reason:
                role, chance = (0, chances[other, own]) if into else (4, chances[own, other])
            elif into or out:
                role, chance = 2, linked[other]
            else:
                role, chance = (1, paths[other, own]) if other in indirect else (3, linked[other])
            found.append((role, -chance, names[other], reason))
        rows += hidden[name]
        rows += [(name, roles[role], other, -p, why) for role, p, other, why in sorted(found)]
        rows += [(name, "no link is likely", "", np.nan, "")] * (not found and not hidden[name])
    rows += [row for name in posterior.hidden_causes["hidden"] for row in hidden[name]]
    return pd.DataFrame(rows, columns=[_VARIABLE, "role", "other", "probability", "oriented by"])


def _hidden_rows(posterior: GraphPosterior) -> dict[str, list[tuple[str, str, str, float, str]]]:
    """By variable or hidden cause, its likely edges that have a hidden end."""
    rows, graph = defaultdict(list), posterior.to_networkx()
    for hidden, variable, role, chance in posterior.hidden.itertuples(index=False):
        cause, effect = (hidden, variable) if role == "effect" else (variable, hidden)
        if chance >= _POSSIBLE:
            reason = graph.get_edge_data(cause, effect, {}).get("oriented_by", "")
            for own, other, part in ((effect, cause, "cause"), (cause, effect, "effect")):
                how = "hidden" if graph.nodes[other].get("hidden") else "direct"
                words = "possible " * (chance <= 0.5) + f"{how} {part}"
                if graph.has_edge(cause, effect) and not has_head(graph, cause, effect):
                    words = "linked, direction open"
                rows[own].append((own, words, other, chance, reason))
    return rows


def _checks(posterior: GraphPosterior) -> pd.DataFrame:
    data, dispersion = posterior.problem.observations, posterior.problem.likelihood.dispersion
    rows = [
        ("The chains agree", "passed" if posterior.converged else "failed", posterior.statement)
    ]
    if posterior.settings["likelihood"] == "additive":
        loose = (
            "The rows do not quite follow additive regressions, so graphs are averaged over "
            f"subsamples of {round(len(data.codes) / dispersion):,} rows."
        )
        fits = "The residuals are as the regressions expect."
        rows.append(
            ("The form fits", *(("allowed for", loose) if dispersion > 1.05 else ("passed", fits)))
        )
    if data.constant.any():
        rows.append(
            ("Every variable varies", "failed", f"No edges for {data.listed(data.constant)}.")
        )
    if space_of(posterior.job) and posterior.run:
        rows.append(("Hidden causes", "looked for", posterior.hidden_statement))
    else:
        assumed = "An edge is a direct cause only if no common cause of its two ends is unrecorded."
        rows.append(("No hidden causes", "assumed", assumed))
    return pd.DataFrame(rows, columns=["check", "outcome", "details"])


def joint_page(
    headlines: Sequence[str],
    warning: str,
    systems: pd.DataFrame,
    schema: Schema,
    classes: pd.DataFrame,
    run: Run | None,
    fragment: bool = False,
) -> str:
    """What several systems share. Each has its own page too."""
    where = [] if fragment else ["Each system's network is in the report in its folder."]
    sections = [
        Section(
            "Systems", [*filter(None, headlines[1:]), *where], [], [systems], warning, headlines[0]
        ),
        Section(
            "Classes and schema",
            figures=[captioned(plot_schema(schema), "Schema")],
            tables=[schema.arcs, classes.drop(columns="domain").sort_values("class")],
            digits=2,
            notes=[_arc_key(schema)],
        ),
    ]
    if run is not None and not fragment:
        figures, tables = [plot_traces(run)], [run.diagnostics.table]
        sections.append(Section("Convergence", ["Summed over the systems."], figures, tables))
    return render_page(f"One schema from {some(systems['system'], 3)}", sections, fragment)


def _arc_key(schema: Schema) -> str:
    key = "Solid arcs are necessary, and dashed ones possible."
    return f"{key} {ARC_RULE}" if schema.learned else key

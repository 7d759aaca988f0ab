"""The report of `irm learn`."""

from collections.abc import Sequence

import pandas as pd

from irm.chains import Run
from irm.plots.class_graph import plot_schema
from irm.plots.structure import plot_structure
from irm.plots.traces import plot_traces
from irm.report.page import Section, render_page
from irm.schemas.from_blocks import ARC_RULE
from irm.schemas.schema import Schema
from irm.structure.posterior.tables import GraphPosterior


def structure_page(posterior: GraphPosterior, fragment: bool = False) -> str:
    """The whole page or, for a notebook, its first section."""
    caveat = "An edge is a direct cause only if no common cause of its two ends is unrecorded."
    sections = [
        Section(
            "Network",
            [
                posterior.headline,
                posterior.problem.observations.description,
                "A pair is drawn when its two directions together have a probability above one "
                "half, and is paler the less sure that is. A line without a head has an open "
                f"direction. {caveat}",
            ],
            [plot_structure(posterior, "network")],
            [posterior.graph_table.round(3)],
            warning="" if posterior.converged else posterior.statement,
        )
    ]
    if not fragment:
        schema = posterior.to_schema()
        sections += [
            Section(
                "Edge probabilities", ["Sorted by class."], [plot_structure(posterior, "matrix")]
            ),
            Section(
                "Classes and schema",
                [*filter(None, [posterior.doubt_statement]), _arc_key(schema)],
                [plot_structure(posterior, "schema")],
                [posterior.classes.drop(columns="domain").sort_values("class"), schema.arcs],
            ),
        ]
        if (run := posterior.run) is not None:
            figures, tables = [plot_structure(posterior, "traces")], [run.diagnostics.table]
            sections.append(Section("Convergence", [posterior.statement], figures, tables))
    return render_page("Causal structure", sections, fragment)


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
        Section("Systems", [*filter(None, headlines), *where], [], [systems], warning),
        Section(
            "Classes and schema",
            [_arc_key(schema)],
            [plot_schema(schema)],
            [schema.arcs, classes.drop(columns="domain").sort_values("class")],
        ),
    ]
    if run is not None and not fragment:
        figures, tables = [plot_traces(run)], [run.diagnostics.table]
        sections.append(Section("Convergence", ["Summed over the systems."], figures, tables))
    return render_page("One schema from several systems", sections, fragment)


def _arc_key(schema: Schema) -> str:
    key = "Solid arcs are necessary, and dashed ones possible."
    return f"{key} {ARC_RULE}" if schema.learned else key

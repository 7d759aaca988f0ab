"""The report of `irm learn`."""

from irm.plots.structure import plot_structure
from irm.report.page import Section, render_page
from irm.schemas.from_blocks import ARC_RULE
from irm.structure.posterior import GraphPosterior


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
                f"half. A paler arrow is less sure, of the link or of its direction. {caveat}",
            ],
            [plot_structure(posterior, "network")],
            [posterior.graph_table.round(3)],
            warning="" if posterior.converged else posterior.statement,
        )
    ]
    if not fragment:
        schema = posterior.to_schema()
        arcs = "Solid arcs are necessary, and dashed ones possible."
        sections += [
            Section(
                "Edge probabilities", ["Sorted by class."], [plot_structure(posterior, "matrix")]
            ),
            Section(
                "Classes and schema",
                [f"{arcs} {ARC_RULE}" if schema.learned else arcs],
                [plot_structure(posterior, "schema")],
                [posterior.classes.drop(columns="domain").sort_values("class"), schema.arcs],
            ),
        ]
        if (run := posterior.run) is not None:
            figures, tables = [plot_structure(posterior, "traces")], [run.diagnostics.table]
            sections.append(Section("Convergence", [posterior.statement], figures, tables))
    return render_page("Causal structure", sections, fragment)

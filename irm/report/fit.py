"""The report of a block model fit."""

from irm.blockmodel.tree.posterior import TreePosterior
from irm.plots.class_graph import plot_schema
from irm.plots.fit import plot_class_counts, plot_fit
from irm.plots.matrix import MOST_PIXELS, plot_matrices
from irm.plots.traces import plot_traces
from irm.report.fit_text import fit_facts
from irm.report.page import Section, render_page
from irm.schemas.from_blocks import ARC_RULE
from irm.schemas.from_fit import schema_relations
from irm.schemas.schema import Schema

_MEMBERS = 30


def _opening(fit: TreePosterior) -> tuple[str, list[str]]:
    """A warning, if there is cause for one, and the main facts."""
    verdict = fit.diagnostics.statement
    facts = [*fit_facts(fit), *([verdict] if fit.converged else []), *fit.advice]
    return "" if fit.converged else verdict, facts


def fit_fragment(fit: TreePosterior) -> str:
    warning, facts = _opening(fit)
    section = Section("Block model", facts, [plot_fit(fit, "overview")], [fit.members()], warning)
    return render_page("", [section], fragment=True)


def fit_page(fit: TreePosterior, schema: Schema | None) -> str:
    warning, facts = _opening(fit)
    matrix = (
        "Rows are sources and columns are targets, sorted by class and then by degree. "
        f"Unobserved cells are grey. Beyond {MOST_PIXELS} nodes, a pixel averages many cells."
    )
    classes = (
        "A node's probability is the share of draws that put it in its class, once each "
        "draw's classes are matched one to one with these. classes.csv lists every node."
    )
    links = (
        "The blocks with the most links, each with its 95% credible interval given the "
        "classes above. links.csv lists every block."
    )
    busiest = fit.links.sort_values(["links", "pairs"], ascending=False, kind="stable")
    sections = [
        Section("Summary", [fit.data.description, *facts], warning=warning),
        *([] if schema is None else [_class_graph(fit, schema)]),
        Section("Data by class", [matrix], [plot_matrices(fit)]),
        Section("Classes", [classes], [plot_class_counts(fit)], [fit.members(_MEMBERS)]),
        Section("Links", [links], tables=[busiest]),
        *([Section("Self-links", tables=[fit.self_links])] if len(fit.self_links) else []),
        Section("Chains", [fit.diagnostics.statement], [plot_traces(fit.run)]),
    ]
    return render_page("Block model fit", sections)


def _class_graph(fit: TreePosterior, schema: Schema) -> Section:
    text = [f"Solid arcs are necessary and dashed arcs possible. {ARC_RULE}"]
    first, *others = schema_relations(fit.data).values()
    pooled = 1 + sum(other.domains == first.domains for other in others)
    if others:
        what = f"the {pooled} relations" if pooled > 1 else "the relation"
        text.append(f"It is drawn from {what} of {' by '.join(first.domains)}.")
    return Section("Class graph", text, [plot_schema(schema)])

"""The report of a block model fit."""

from irm.blockmodel.posterior.tree.levels import LEVEL_RULE
from irm.blockmodel.posterior.tree.posterior import TreePosterior
from irm.plots.fit import overviews, plot_fit
from irm.plots.pixels import MOST_PIXELS
from irm.relations.summary import is_one_mode
from irm.relations.unclustering import unclustered
from irm.report.explorer import View, explorer_data
from irm.report.fit_text import fit_facts
from irm.report.page import Explorer, Section, render_page
from irm.schemas.from_blocks import ARC_RULE
from irm.schemas.from_fit import schema_relations

_MEMBERS = 30
_GRAPH = (
    "In a class graph, a circle's area shows its members, and an arc's width its density of links. "
    f"Solid arcs are necessary and dashed arcs possible. {ARC_RULE}"
)
_MATRIX = (
    "In a matrix, rows are sources and columns are targets, in the order of the tree beside them. "
    f"Unobserved cells are grey. Beyond {MOST_PIXELS} nodes, a pixel averages many cells."
)
_PROBABILITY = (
    "A node's probability is the share of draws that put it in its class, once each draw is cut "
    "to as many classes and they are matched one to one with these. levels.csv lists every node."
)
_LINKS = (
    "The blocks of level 1 with the most links, each with its 95% credible interval given those "
    "classes. links.csv lists every block."
)


def _opening(fit: TreePosterior) -> tuple[str, list[str]]:
    """A warning, if there is cause for one, and the main facts."""
    verdict = fit.diagnostics.statement
    facts = [*fit_facts(fit), *([verdict] if fit.converged else []), *fit.advice]
    return "" if fit.converged else verdict, facts


def fit_fragment(fit: TreePosterior) -> str:
    warning, facts = _opening(fit)
    members = fit.members(level=None)
    section = Section("Block model", facts, [plot_fit(fit, "overview")], [members], warning)
    return render_page("", [section], fragment=True)


def fit_page(fit: TreePosterior) -> str:
    (warning, facts), linked = _opening(fit), bool(schema_relations(fit.data))
    keys = [f"The page opens on one level. {LEVEL_RULE}", _PROBABILITY, _MATRIX, *[_GRAPH] * linked]
    busiest = fit.links.sort_values(["links", "pairs"], ascending=False, kind="stable")
    sections = [
        Section("Summary", [fit.data.description, " ".join(facts)], warning=warning),
        Section("Classes", keys, explorer=_explorer(fit)),
    ]
    if linked:
        sections.append(Section("Network", figures=[plot_fit(fit, "network")]))
    first, *others = unclustered(fit.data)
    if linked and (others or is_one_mode(first)):  # or else the first picture is this one
        sections.append(Section("Data by class", figures=[plot_fit(fit, "matrix")]))
    sections.append(Section("Links", [_LINKS], tables=[busiest]))
    if len(fit.self_links):
        sections.append(Section("Self-links", tables=[fit.self_links]))
    chains = [plot_fit(fit, "traces"), plot_fit(fit, "counts")]
    sections.append(Section("Chains", [fit.diagnostics.statement], chains))
    return render_page("Block model fit", sections)


def _explorer(fit: TreePosterior) -> Explorer:
    """The coarsest view comes first. Domains may open on different levels, which is one more."""
    top = max(len(tree.counts) for tree in fit.trees.values())
    views = {f"Level {level}": fit.cuts(level) for level in range(top, 0, -1)}
    if fit.cuts() not in views.values():
        views["Opening"] = fit.cuts()
    ordered = sorted(views.items(), key=lambda item: sum(map(len, item[1].values())))
    cuts = [view for _, view in ordered]
    labels = [f"{name}: {_sizes(view)}" for name, view in ordered]
    return Explorer(
        dict(zip(labels, overviews(fit, cuts), strict=True)),
        cuts.index(fit.cuts()),
        explorer_data(fit, cuts),
        fit.members(_MEMBERS, level=None),
    )


def _sizes(view: View) -> str:
    counts = " × ".join(f"{len(cut):,}" for cut in view.values())
    return f"{counts} class{'es' * (counts != '1')}"

"""The report of a block model fit."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from irm.blockmodel.posterior.convergence import STABLE
from irm.blockmodel.posterior.tree.levels import LEVEL_RULE
from irm.blockmodel.posterior.tree.pooling import recurring
from irm.blockmodel.posterior.tree.posterior import TreePosterior
from irm.blockmodel.sampler.convergence import DRIFTING
from irm.chains.schedule import MIN_DRAWS
from irm.plots.class_graph import MOST_RELATIONS
from irm.plots.diagram import Diagram
from irm.plots.fit import overviews, plot_fit
from irm.plots.matrix import Matrices
from irm.plots.nodes import nodes_diagrams
from irm.plots.pixels import MOST_PIXELS
from irm.relations.listing import NODE
from irm.relations.summary import is_relation_domain
from irm.relations.unclustering import unclustered
from irm.report.explorer import Cuts, LevelBlocks, explorer_data
from irm.report.fit_text import fit_facts
from irm.report.page import Explorer, Section, captioned, render_page, short_name
from irm.report.views import ViewsReport
from irm.schemas.from_blocks import ARC_RULE
from irm.schemas.from_fit import choose_relations, schema_relations

_MEMBERS = 30
_GRAPH = (
    "In a class graph, a circle's area shows its members, and an arc's width its density of links. "
    f"Solid arcs are the schema's necessary ones, and dashed arcs its possible ones. {ARC_RULE} "
    "Stray links are dotted where they are many of a class's links with others."
)
_MATRIX = (
    "In a matrix, rows are sources and columns are targets, in the order of the tree beside them. "
    f"Unobserved cells are grey. Beyond {MOST_PIXELS} nodes, a pixel averages many cells, and "
    "mixes the colours of their categories or ratings."
)
_STABILITY = (
    "Stability says how well a class comes again in the sampler's draws: the members that it "
    "shares with its counterpart in a draw, as a share of those in either, on average. A class is "
    f"stable from {STABLE}. A node's probability is the share of draws that put it in its class."
)
_JOINED = (
    "At a joined level, each class of a draw counts as the one that holds most of its members. "
    "Both figures then say how sure the members are, not that no other joining would do. So "
    "its classes are stable only if draws, each joined on its own, also find the level again. "
    "levels.csv lists every node at every level."
)
_LINKS = (
    "links.csv has every block of level 1 with the model's estimates, and irm coarsen "
    "writes that file for any other level."
)


def _warning(fit: TreePosterior) -> str:
    """Chains that have settled in different modes need none: the findings say what holds."""
    unsettled = fit.state == DRIFTING or fit.diagnostics.draws < MIN_DRAWS or fit.run.interrupted
    return fit.diagnostics.statement if unsettled and not fit.converged else ""


def _members_noun(domain: str) -> str:
    return f"{domain}s" if domain == NODE or is_relation_domain(domain) else f"{domain} nodes"


def _is_joined(cuts: Cuts) -> bool:
    return any(len(cut) < cut.tree.joins.leaves for cut in cuts.values())


def _recurring(fit: TreePosterior, levels: Sequence[Cuts]) -> list[bool]:
    """Whether each level comes again as a whole. The finest classes have stability to say so."""
    if not any(map(_is_joined, levels)):
        return [False] * len(levels)
    return list(recurring(fit, levels))


def _findings(blocks: LevelBlocks, cuts: Cuts, recurs: bool, instead: str = "") -> str:
    """What was found at this level, and what of it can be reported."""
    fit, classes = blocks.fit, sum(map(len, cuts.values()))
    if classes == len(cuts) and fit.advice:
        return " ".join(fit.advice)
    parts = [
        f"the {len(cut.labels):,} {_members_noun(domain)} fall into "
        f"{len(cut):,} class{'es' * (len(cut) > 1)}"
        + f" (joined from {cut.tree.joins.leaves:,})"
        * (len(cut) < cut.tree.joins.leaves)
        for domain, cut in cuts.items()
    ]
    found = f"At this level {'; '.join(parts)}"
    if classes > len(cuts) and (within := blocks.share_within(cuts)) is not None:
        found += f"; {within:.0%} of the links stay within a class"
    if _warning(fit):
        return f"{found}. Do not report them yet: the sampler has not run long enough."
    # The stability of joined classes takes the joining for granted, so it cannot vouch for it.
    if _is_joined(cuts):
        if recurs:
            return f"{found}. The sampler's draws find this level again, so you can report it."
        joined = [domain for domain, cut in cuts.items() if _is_joined({domain: cut})]
        whose = f"{' and '.join(joined)} " * (len(joined) < len(cuts))
        return (
            f"{found}. Other draws join the {whose}classes in other ways, "
            "so report this level only as "
            f"one of several good summaries{f', or else use {instead}' * bool(instead)}."
        )
    sizes = np.concatenate([cut.sizes for cut in cuts.values()])
    stable = np.concatenate([cut.stability for cut in cuts.values()]) >= STABLE
    if stable.all():
        return f"{found}. Every class is stable, so you can report them all."
    if not stable.any():
        return f"{found}. None is stable: report them only as one of several good answers."
    return (
        f"{found}. You can report the {stable.sum():,} marked stable, with "
        f"{min(sizes[stable].sum() / sizes.sum(), 0.99):.0%} of the nodes; the rest are one of "
        "several good answers."
    )


def fit_fragment(fit: TreePosterior, sorting: ViewsReport | None = None) -> str:
    section = Section(
        "Block model",
        lead=_findings(LevelBlocks(fit), fit.cuts(), _recurring(fit, [fit.cuts()])[0]),
        warning=_warning(fit),
        figures=[plot_fit(fit, "overview")],
        tables=[fit.members(level=None)],
        digits=2,
        notes=[" ".join(fit_facts(fit)), fit.diagnostics.statement],
    )
    more = [sorting.views_section(fragment=True)] if sorting and sorting.count > 1 else []
    more += [sorting.attributes_section(fit, {})] if sorting and sorting.every.units.trees else []
    return render_page("", [section, *more], fragment=True)


def fit_page(fit: TreePosterior, sorting: ViewsReport | None = None) -> str:
    named, blocks, linked = _levels(fit), LevelBlocks(fit), bool(schema_relations(fit.data))
    levels, names = list(named.values()), [label.split(":")[0].lower() for label in named]

    def pictured(pictures: Sequence[dict[str, Diagram]]) -> list[Section]:
        return [
            Section(
                "",
                figures=[captioned(own.draw(), f"{name}, {level}") for name, own in each.items()],
            )
            for level, each in zip(names, pictures, strict=True)
        ]

    pictures = overviews(fit, levels)
    recurs = _recurring(fit, levels)
    instead = ["the stable classes of level 1"] * (len(levels) > 1 and not _is_joined(levels[-1]))
    instead += [name for name, own in zip(names, recurs, strict=True) if own]
    openings = [
        replace(part, lead=_findings(blocks, cuts, own, *instead[-1:]), warning=_warning(fit))
        for part, cuts, own in zip(pictured(pictures), levels, recurs, strict=True)
    ]
    keys = [f"The page opens on one level. {LEVEL_RULE}", _MATRIX]
    keys += [_GRAPH] * any("Class graph" in each for each in pictures)
    several = bool(sorting and sorting.count > 1)
    of = " of view 1" * several
    sections = [
        Section("View 1" if several else "What was found", by_level=openings, notes=keys),
        Section(f"Classes{of}", widget="classes.html", notes=[_STABILITY, _JOINED]),
    ]
    if sorting and sorting.count:
        sections.insert(
            0 if several else 1, replace(sorting.views_section(), warning=_warning(fit) * several)
        )
    if sorting and sorting.every.units.trees:
        sections.append(sorting.attributes_section(fit, dict(zip(names, levels, strict=True))))
    if blocks.relations:
        sections.append(
            Section(f"{'Links' if linked else 'Blocks'}{of}", widget="pairs.html", notes=[_LINKS])
        )
    loops = list(map(blocks.self_links, levels)) if len(fit.self_links) else []
    if any(map(len, loops)):
        parts = [Section("", tables=[table], digits=2) for table in loops]
        sections.append(Section(f"Self-links{of}", by_level=parts))
    chosen = choose_relations(fit.data, None) if linked else []
    if linked:
        networks = [{"Network": own} for own in nodes_diagrams(fit, chosen, levels)]
        sections.append(Section(f"Network{of}", by_level=pictured(networks)))
    # Otherwise the opening has shown every relation.
    if linked and len(list(unclustered(fit.data))) > min(len(chosen), MOST_RELATIONS):
        matrices = Matrices(fit, levels[0])
        panels = [{"Relations": matrices.at(cuts).panels()} for cuts in levels]
        sections.append(Section(f"Data by class{of}", by_level=pictured(panels)))
    verdict = f"Of the finest classes, which are those that it samples: {fit.diagnostics.statement}"
    chains = [
        captioned(plot_fit(fit, "traces"), "Chains"),
        captioned(plot_fit(fit, "counts"), "Number of classes"),
    ]
    facts = [fit.data.description, "View 1: " * several + " ".join(fit_facts(fit)), verdict]
    sections.append(Section("The data and the sampler", facts, chains))
    opening = levels.index(fit.cuts())
    data, table = explorer_data(blocks, levels, recurs, opening), fit.members(_MEMBERS, level=None)
    source = re.search(r" from (.+?) \(", fit.data.description)
    title = f"Classes in {short_name(source[1]) if source else 'the data'}"
    return render_page(title, sections, explorer=Explorer(list(named), opening, data, table))


def _levels(fit: TreePosterior) -> dict[str, Cuts]:
    """By label, the coarsest first. Domains may open on different levels, which is one more."""
    top = max(len(tree.counts) for tree in fit.trees.values())
    levels = {f"Level {level}": fit.cuts(level) for level in range(top, 0, -1)}
    if fit.cuts() not in levels.values():
        levels["Opening level"] = fit.cuts()
    ordered = sorted(levels.items(), key=lambda item: sum(map(len, item[1].values())))
    return {f"{name}: {_sizes(cuts)}": cuts for name, cuts in ordered}


def _sizes(cuts: Cuts) -> str:
    counts = " × ".join(f"{len(cut):,}" for cut in cuts.values())
    return f"{counts} class{'es' * (counts != '1')}"

"""What a fit's pictures say of each class."""

from irm.blockmodel.posterior.tree.class_tree import Cut
from irm.blockmodel.posterior.tree.posterior import TreePosterior
from irm.plots.class_graph import Caption

#: Letters in one line of members.
_LINE = 26


def captions_of(fit: TreePosterior, domain: str, cut: Cut) -> list[Caption]:
    """The user's name, the first trait, and the leading members unless they are mere numbers."""
    nodes, captions = fit.data.domains[domain], []
    described = cut.names, fit.ranked_members(domain, cut), fit.traits_of(domain, cut)
    for number, (name, members, traits) in enumerate(zip(*described, strict=True), 1):
        lines, leading = traits[:1], nodes[members[:8]].tolist()
        if not lines or not all(node[1:].isdigit() or node.isdigit() for node in leading):
            while leading and len(lines) < 2:
                line = leading.pop(0)
                while leading and len(line) + 2 + len(leading[0]) <= _LINE:
                    line += f", {leading.pop(0)}"
                lines.append(line)
        captions.append(Caption(str(number), len(members), name, lines))
    return captions

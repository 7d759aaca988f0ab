"""A fit in words, for the terminal and the top of the report."""

import numpy as np

from irm.blockmodel.posterior.tree.class_tree import ClassTree
from irm.blockmodel.posterior.tree.posterior import TreePosterior
from irm.relations.listing import NODE
from irm.relations.summary import size_text

_LINE = 100


def fit_facts(fit: TreePosterior) -> list[str]:
    model = "Degree-corrected model" if fit.job.model.degree_corrected else "Plain model"
    facts = [f"{model} of {size_text(fit.data)}; seed {fit.seed}."]
    if fit.job.choice is not None:
        facts.append(fit.job.choice.statement)
    for domain, counts in fit.class_counts.groupby("domain", sort=False):
        ends = np.searchsorted(counts["probability"].cumsum(), [0.025, 0.975])
        low, high = counts["classes"].iloc[ends]
        tree = fit.trees[str(domain)]
        found = tree.joins.leaves
        what = f"{found} class{'es' * int(found != 1)}" + (
            "" if domain == NODE else f" of {domain}"
        )
        spread = f"{low}" if low == high else f"{low} to {high}"
        facts.append(f"{what} in the representative partition; 95% of draws have {spread}.")
        if tree.counts[0] < found:
            facts.append(f"Here they are joined into {tree.counts[0]}.")
        if len(tree.counts) > 1:
            facts.append(level_text(str(domain), tree))
    return facts


def level_text(domain: str, tree: ClassTree) -> str:
    *finer, top = (f"{count:,}" for count in tree.counts)
    classes = "classes" if domain == NODE else f"classes of {domain}"
    return f"Levels 1 to {len(tree.counts)} have {', '.join(finer)} and {top} {classes}."


def fit_text(fit: TreePosterior) -> str:
    lines = fit_facts(fit)
    for domain, classes in fit.members(level=None).groupby("domain", sort=False):
        tree, heading = fit.trees[str(domain)], "members" if domain == NODE else domain
        lines += ["", *[f"At level {tree.opening}:"] * (tree.opening > 1)]
        lines.append(f"class     size  probability  stability  surest {heading}")
        for row in classes.to_dict("records"):
            start = f"{row['class']:5}{row['size']:9,}{row['probability']:13.2f}"
            start += f"{row['stability']:11.2f}  "
            name = f"{row['name']}: " if row.get("name") else ""
            lines.append(_line(start + name + row["members"]))
            if row.get("traits"):
                lines.append(_line(" " * len(start) + row["traits"]))
    return "\n".join([*lines, "", fit.diagnostics.statement, *fit.advice])


def _line(text: str) -> str:
    line = "".join(letter if letter.isprintable() else " " for letter in text)
    return line if len(line) <= _LINE else line[: _LINE - 1] + "…"

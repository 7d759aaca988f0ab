"""A fit in words, for the terminal and the top of the report."""

import numpy as np

from irm.blockmodel.posterior import BlockPosterior
from irm.relations.listing import NODE
from irm.relations.summary import size_text

_SHOWN_CLASSES = 12
_LINE = 100


def fit_facts(fit: BlockPosterior) -> list[str]:
    model = "Degree-corrected model" if fit.job.model.degree_corrected else "Plain model"
    facts = [f"{model} of {size_text(fit.data)}; seed {fit.seed}."]
    for domain, counts in fit.class_counts.groupby("domain", sort=False):
        ends = np.searchsorted(counts["probability"].cumsum(), [0.025, 0.975])
        low, high = counts["classes"].iloc[ends]
        found = fit.labels[str(domain)].max() + 1
        what = f"{found} class{'es' * int(found != 1)}" + (
            "" if domain == NODE else f" of {domain}"
        )
        spread = f"{low}" if low == high else f"{low} to {high}"
        facts.append(f"{what} in the representative partition; 95% of draws have {spread}.")
    return facts


def fit_text(fit: BlockPosterior) -> str:
    lines = fit_facts(fit)
    for domain, classes in fit.members().groupby("domain", sort=False):
        lines += [
            "",
            f"class     size  probability  surest {'members' if domain == NODE else domain}",
        ]
        for _, number, size, probability, names in classes[:_SHOWN_CLASSES].itertuples(index=False):
            printable = "".join(letter if letter.isprintable() else " " for letter in names)
            line = f"{number:5}{size:9,}{probability:13.2f}  {printable}"
            lines.append(line if len(line) <= _LINE else line[: _LINE - 1] + "…")
        if len(classes) > _SHOWN_CLASSES:
            lines.append(f"  and {len(classes) - _SHOWN_CLASSES:,} smaller classes")
    return "\n".join([*lines, "", fit.diagnostics.statement, *fit.advice])

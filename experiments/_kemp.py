"""What the four analyses of Kemp, Tenenbaum, Griffiths, Yamada and Ueda 2006 share."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import irm
from irm.chains import Workers
from irm.relations.summary import count_links


def fit(dataset: irm.datasets.Dataset, seed: int, workers: Workers) -> irm.Fit:
    result = irm.fit(
        dataset,
        cluster_relations=len(dataset.data.relations) > 1,
        degree_corrected=False,
        seed=seed,
        **vars(workers),
    )
    if result.diagnostics.interrupted:
        raise KeyboardInterrupt
    return result


def told_by_classmates(crosstab: pd.DataFrame) -> float:
    """The share of nodes whose label is the one commonest among the others of their class.

    Unlike purity, this gives nothing for a class of one, or for a tie.
    """
    counts = np.sort(np.pad(crosstab.to_numpy(), ((0, 0), (1, 0))), axis=1)
    commonest, runner_up = counts[:, -1], counts[:, -2]
    return float(commonest[commonest - 1 > runner_up].sum() / counts.sum())


def labels_claim(text: str, crosstab: pd.DataFrame, least: float) -> irm.Claim:
    """It fails for classes of one, and for one class of all."""
    share, guess = told_by_classmates(crosstab), crosstab.sum().max() / crosstab.sum().sum()
    return irm.Claim(
        f"{text} That holds for {share:.0%}, in {len(crosstab)} classes; a class of one counts as "
        f"wrong, and the commonest label overall gives {guess:.0%}.",
        bool(share >= least and share > guess),
    )


def named_classes(result: irm.Fit, labels: pd.Series | None = None) -> pd.DataFrame:
    """A class is named after its most common known label, or else its surest members."""
    table = result.members(most=1000)
    table.insert(2, "name", result.members(most=2)["members"].str.removesuffix(", …"))
    joined = result.classes.assign(pictured=result.coarsen().classes["class"])
    pictured = joined[["domain", "class", "pictured"]].drop_duplicates()
    table = table.merge(pictured, on=["domain", "class"], how="left", validate="one_to_one")
    if labels is not None:
        usual = result.crosstab(labels).idxmax(axis=1)
        labelled = table["domain"] == next(iter(result.data.domains))
        table.loc[labelled, "name"] = table.loc[labelled, "class"].map(usual)
    return table


def busiest_relations(dataset: irm.datasets.Dataset, result: irm.Fit, count: int) -> list[str]:
    """The relations with the most links, at most one from each class of relations."""
    links = {r.name: count_links(r) for r in dataset.data.relations}
    relations = result.classes.query("domain == 'relation'")
    ranked = relations.sort_values("node", key=lambda names: -names.map(links), kind="stable")
    return ranked.drop_duplicates("class")["node"].tolist()[:count]


def finding(
    title: str,
    dataset: irm.datasets.Dataset,
    result: irm.Fit,
    figure: Figure,
    claims: Sequence[irm.Claim] = (),
) -> irm.Finding:
    sizes = ", ".join(f"{n} of {domain}" for domain, n in result.summary["classes"].items())
    notes = [
        f"The paper's plain model, without degree correction, finds these classes: {sizes}. "
        f"{result.diagnostics.statement}",
        "The analysis follows Kemp, Tenenbaum, Griffiths, Yamada and Ueda 2006, whose numbers "
        "could not be recovered: all figures here are from this run. Class names are made by "
        "rule, from a class's commonest known label or its surest members.",
        "The picture joins the classes into fewer, where they are many. The column `pictured` "
        "gives each one's number there.",
        f"Data: {dataset.credit}.",
    ]
    return irm.Finding(title, named_classes(result, dataset.labels), figure, claims, notes)

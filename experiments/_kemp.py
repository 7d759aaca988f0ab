"""What the four analyses of Kemp, Tenenbaum, Griffiths, Yamada and Ueda 2006 share."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.figure import Figure

import irm
from irm.chains import Workers
from irm.relations.summary import count_links


def fit(dataset: irm.datasets.Dataset, seed: int, workers: Workers) -> irm.Fit:
    result = irm.fit(
        dataset,
        cluster_relations=len(dataset.data.relations) > 1,
        seed=seed,
        **vars(workers),
    )
    if result.run.interrupted:
        raise KeyboardInterrupt
    return result


def named_classes(result: irm.Fit, labels: pd.Series | None = None) -> pd.DataFrame:
    """A class is named after its most common known label, or else its surest members."""
    table = result.members(most=1000)
    table.insert(2, "name", result.members(most=2)["members"].str.removesuffix(", …"))
    if labels is not None:
        usual = result.crosstab(labels).idxmax(axis=1)
        labelled = table["domain"] == next(iter(result.labels))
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
        f"Classes found: {sizes}. {result.diagnostics.statement}",
        "The analysis follows Kemp, Tenenbaum, Griffiths, Yamada and Ueda 2006, whose numbers "
        "could not be recovered: all figures here are from this run. Class names are made by "
        "rule, from a class's commonest known label or its surest members.",
        f"Data: {dataset.credit}.",
    ]
    return irm.Finding(title, named_classes(result, dataset.labels), figure, claims, notes)

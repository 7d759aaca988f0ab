"""Figure 7: when a new correlation is a coincidence, a new link, or a new disease."""

from typing import Annotated

import networkx as nx
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.special import softmax

import irm
from irm.chains import Workers
from irm.plots.style import colour, new_figure, small_print, tidy

FACTORY, PAIN = "Working in Factory", "Chest Pain"
BEHAVIORS = {
    "Smoking": ["Lung Cancer", "Bronchitis"],
    "High Fat Diet": ["Heart Disease"],
    "Stressful Lifestyle": ["Heart Disease"],
    FACTORY: ["Bronchitis", "Flu"],
}
DISEASES = {
    "Lung Cancer": ["Coughing", PAIN],
    "Bronchitis": ["Coughing"],
    "Flu": ["Coughing", "Headache", "Fever"],
    "Heart Disease": [PAIN],
}
CHANGES = {
    "no change": [],
    "bronchitis → chest pain": [("Bronchitis", PAIN)],
    "factory → lung cancer": [(FACTORY, "Lung Cancer")],
    "a new disease": [(FACTORY, "Y"), ("Y", PAIN)],
    "factory → chest pain": [(FACTORY, PAIN)],
}
PARAMETERS = {"power": {"B": 0.1, "D": 0.8}, "background": {"B": 0.1, "D": 0.001, "S": 0.001}}
THREE_STAGES = "1 → 3 → 4"


def network(added: list[tuple[str, str]]) -> nx.DiGraph:
    graph = nx.DiGraph(BEHAVIORS | DISEASES)
    graph.add_edges_from(added)
    for node, values in graph.nodes(data=True):
        values["class"] = "B" if node in BEHAVIORS else "D" if graph[node] else "S"
    return graph


def run(
    seed: int,
    workers: Workers,
    *,
    patients: Annotated[int, "Ordinary patients, sampled from Graph 1."] = 1000,
    anomalies: Annotated[int, "The most factory workers with chest pain alone."] = 10,
    replicates: Annotated[int, "Samples of the ordinary patients."] = 500,
) -> irm.Finding:
    if min(patients, anomalies, replicates) < 1:
        raise irm.InputError("patients, anomalies and replicates must each be at least 1.")
    schema, graphs = irm.Schema.load("disease"), [network(added) for added in CHANGES.values()]
    everyone = irm.sample_observations(graphs[0], patients * replicates, seed=seed, **PARAMETERS)
    everyone = everyone.drop(columns=list(DISEASES))
    anomaly = pd.DataFrame([{name: int(name in (FACTORY, PAIN)) for name in everyone}])

    prior = np.array([schema.score(graph, "class") for graph in graphs])
    each = np.array([irm.log_likelihoods(graph, anomaly, **PARAMETERS)[0] for graph in graphs])
    base = np.array([irm.log_likelihoods(graph, everyone, **PARAMETERS) for graph in graphs])
    base = base.reshape(len(graphs), replicates, patients).sum(axis=2).T
    likelihood = base[:, None] + np.arange(anomalies + 1)[:, None] * each
    posterior = softmax(likelihood + prior, axis=2)
    stages = pd.Series(
        [" → ".join(map(str, pd.unique(row + 1))) for row in posterior.argmax(axis=2)]
    )
    shares = stages.value_counts(normalize=True)
    shown = int(np.argmax(stages == THREE_STAGES))

    count, number = np.indices(likelihood.shape[1:]).reshape(2, -1)
    table = pd.DataFrame(
        {
            "anomalies": count,
            "graph": number + 1,
            "log_likelihood": likelihood[shown].ravel(),
            "log_prior": prior[number],
            "posterior": posterior[shown].ravel(),
            "mean_posterior": posterior.mean(axis=0).ravel(),
            "three_stage_share": shares.get(THREE_STAGES, 0.0),
        }
    )
    seen = pd.concat([everyone[shown * patients : (shown + 1) * patients], *[anomaly] * anomalies])
    ranking = irm.rank_changes(graphs[0], schema, seen, **PARAMETERS)
    leaders = ", then ".join(
        f"{row.edges or 'no change'} ({row.probability:.3f})" for row in ranking[:2].itertuples()
    )
    claims = [
        irm.Claim(
            "The direct link fits each anomaly best, but is ungrammatical and so has posterior 0.",
            bool(each.argmax() == 4 and not posterior[..., 4].any()),
        ),
        irm.Claim(
            f"With no anomaly Graph 1 is favoured, and after {anomalies} the new disease is, on "
            "average over samples of patients.",
            posterior.mean(axis=0).argmax(axis=1)[[0, -1]].tolist() == [0, 3],
        ),
        three_stages(stages),
    ]
    notes = [
        f"{patients:,} patients from Graph 1, and then factory workers whose only symptom is chest "
        "pain. Diseases are unobserved, and summed out exactly. The first two panels show the "
        "first sample with three stages, if there is one; the third shows how typical that is.",
        f"The chapter weighs five graphs. Of all {len(ranking) - 1} single changes to Graph 1, the "
        f"most probable after {anomalies} anomalies are: {leaders}.",
        "Assumed: Graph 1 is that of Henderson, Goodman, Tenenbaum and Woodward 2010, Figure 6; "
        "the direct link has a behavior's power; nodes are numbered within their classes.",
    ]
    title = "Figure 7: evidence for a new disease"
    return irm.Finding(title, table, draw(table, shares, replicates), claims, notes)


def three_stages(stages: pd.Series) -> irm.Claim:
    share = (stages == THREE_STAGES).mean()
    return irm.Claim(
        "In most samples of patients, belief passes through three stages: a coincidence, a new "
        f"link to lung cancer, and a new disease. It does in {share:.0%} of {len(stages)}.",
        bool(share > 0.5),
    )


@small_print
def draw(table: pd.DataFrame, shares: pd.Series, replicates: int) -> Figure:
    figure = new_figure(6.5, 5.2)
    top_row, bottom_row = figure.subfigures(2, 1, height_ratios=[2, 1])
    (left, middle), right = top_row.subplots(1, 2), bottom_row.subplots()
    for (number, rows), name in zip(table.groupby("graph"), CHANGES, strict=True):
        style = {"color": colour(number - 1), "marker": "osD^v"[number - 1], "markersize": 4}
        left.plot(rows["anomalies"], rows["log_likelihood"], label=f"{number}: {name}", **style)
        middle.plot(rows["anomalies"], rows["posterior"], **style)
    left.set(xlabel="anomalous patients", ylabel="log likelihood", title="(a) One sample: fit")
    middle.set(xlabel="anomalous patients", ylabel="posterior", title="(b) The same sample: belief")
    top = shares.head(5)[::-1]
    bars = right.barh(top.index, top, color="#777777")
    right.bar_label(bars, [f"{share:.1%}" for share in top], padding=2)
    right.set(xlabel=f"share of {replicates} samples", title="(c) The favourite graph's path")
    right.margins(x=0.25)
    for axes in (left, middle, right):
        tidy(axes)
    top_row.legend(loc="outside lower center", ncols=3, frameon=False)
    return figure

"""Conceptual change: belief in a class of hidden causes, as cases accumulate (section 3.4)."""

from collections.abc import Callable
from typing import Annotated

import networkx as nx
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.special import expit, logit

import irm
from irm.api.structure.prequential import FIRST_ROWS, running_evidence
from irm.chains import Workers
from irm.plots.style import colour, new_figure, small_print, tidy

#: Assumed: the learner starts nearly sure of the simpler schema.
PRIOR = 0.01
MOVED, STAYED = 0.95, 0.05
#: The simpler schema, and the one with a hidden class. G3 has edges from one class to another.
DOMAINS = {"diseases": ("G3", "hidden-disease"), "essence": ("prototype", "hidden-essence")}
WORDS = {
    "diseases": ("direct links", "a class of diseases"),
    "essence": ("the prototype schema", "the essentialist schema"),
}


def diseases(hidden: bool) -> nx.DiGraph:
    """Two groups of two behaviours and three symptoms."""
    graph = nx.DiGraph()
    for group in "ab":
        behaviours, symptoms = [f"B{group}{n}" for n in "12"], [f"S{group}{n}" for n in "123"]
        graph.add_nodes_from(behaviours, background=0.3)
        if hidden:
            graph.add_node(group, hidden=True)
            graph.add_edges_from([(one, group) for one in behaviours], power=0.55)
            graph.add_edges_from([(group, one) for one in symptoms], power=0.8)
        else:
            graph.add_edges_from([(b, s) for b in behaviours for s in symptoms], power=0.45)
    return graph


def essence(hidden: bool) -> nx.DiGraph:
    """Four features and a label."""
    graph, features = nx.DiGraph(), [f"F{n}" for n in "1234"]
    if hidden:
        graph.add_node("E", hidden=True, background=0.4)
        graph.add_edges_from([("E", one) for one in (*features, "L")], power=0.7)
    else:
        graph.add_nodes_from(features, background=0.3)
        graph.add_edges_from([(one, "L") for one in features], power=0.4)
    return graph


WORLDS: dict[str, Callable[[bool], nx.DiGraph]] = {"diseases": diseases, "essence": essence}


def run(
    seed: int,
    workers: Workers,
    *,
    samples: Annotated[int, "Samples of cases from each world."] = 3,
    cases: Annotated[int, "Cases in each."] = 300,
) -> irm.Finding:
    if samples < 1 or cases <= FIRST_ROWS:
        raise irm.InputError(f"samples must be at least 1, and cases more than {FIRST_ROWS}.")
    rng, rows, claims = np.random.default_rng(seed), [], []
    for domain, names in DOMAINS.items():
        for hidden in (True, False):
            ends, source = [], WORDS[domain][hidden]
            for sample in range(1, samples + 1):
                sizes, evidence = running_evidence(
                    list(map(irm.Schema.load, names)),
                    irm.sample_observations(WORLDS[domain](hidden), cases, seed=rng),
                    likelihood="noisy-or",
                    seed=int(rng.integers(2**31)),
                    jobs=workers.jobs,
                    independent_rows=True,
                )
                factors = np.append(0, np.diff(evidence.mean(axis=0), axis=0))
                for size, factor in zip([FIRST_ROWS, *sizes], factors, strict=True):
                    rows.append(
                        (domain, source, sample, size, factor, expit(logit(PRIOR) + factor))
                    )
                ends.append(rows[-1][-1])
            claims.append(claim(domain, hidden, ends, cases))
    columns = ["domain", "data_from", "sample", "cases", "log_bayes_factor", "belief"]
    notes = [
        f"Assumed: the schema with a hidden class starts at probability {PRIOR}, and the first "
        f"{FIRST_ROWS} cases are given to both. Neither knows the classes of the variables. The "
        "evidence is that of `irm schema compare`, under noisy-OR.",
        "Diseases: two groups of two behaviours (base rate 0.3) and three symptoms, joined by a "
        "disease (powers 0.55 and 0.8) or directly (0.45). Essence: four features and a label, all "
        "caused by an essence (base rate 0.4, power 0.7), or else the features (0.3) cause the "
        "label (0.4). Other base rates are 0.05. The chapter gives no numbers for either.",
    ]
    table = pd.DataFrame(rows, columns=columns)
    simpler = table[table["data_from"].isin([words[0] for words in WORDS.values()])]
    swayed = simpler.groupby(["domain", "sample"])["belief"].max() > 0.5
    notes.append(
        f"The claims are of the last case. On the way there, {swayed.sum()} of the {len(swayed)} "
        "samples from a simpler schema favoured the hidden class for a time."
    )
    return irm.Finding("Positing a class of hidden causes", table, draw(table), claims, notes)


def claim(domain: str, hidden: bool, beliefs: list[float], cases: int) -> irm.Claim:
    simpler, richer = WORDS[domain]
    if hidden:
        text = f"Belief moves from {simpler} to {richer}: after {cases} cases from the latter, it "
        text += f"is above {MOVED} in every sample (least {min(beliefs):.2f})."
        return irm.Claim(text, bool(min(beliefs) > MOVED))
    text = f"Data from {simpler} leave it there: belief in {richer} ends below {STAYED} in every "
    return irm.Claim(f"{text}sample (most {max(beliefs):.2f}).", bool(max(beliefs) < STAYED))


@small_print
def draw(table: pd.DataFrame) -> Figure:
    figure = new_figure(6.5, 3.2)
    for axes, (domain, words) in zip(
        figure.subplots(1, 2, sharey=True), WORDS.items(), strict=True
    ):
        for number, source in enumerate(words):
            for sample, own in table[table["data_from"] == source].groupby("sample"):
                label = f"cases from {source}" if sample == 1 else None
                style = {"color": colour(number), "linestyle": ("--", "-")[number], "label": label}
                axes.plot(own["cases"], own["belief"], marker="o", ms=3, **style)
        ticks = sorted(set(table["cases"]))[::-2]
        axes.set(xscale="log", xlabel="cases seen", ylim=(-0.03, 1.03), title=domain.capitalize())
        axes.set_xticks(ticks, map(str, ticks))
        axes.minorticks_off()
        axes.legend(frameon=False, loc="upper center", bbox_to_anchor=(0.5, -0.22))
        tidy(axes)
    figure.axes[0].set_ylabel("belief in the hidden class")
    return figure

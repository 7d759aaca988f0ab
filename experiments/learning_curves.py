"""How a simulated learner predicts and sorts new objects under G1 to G4, by what it touches."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import Annotated

import numpy as np
import pandas as pd
from matplotlib.figure import Figure, SubFigure
from scipy.special import xlogy

import irm
from irm.blockmodel.posterior.agreement import agreement, overlap
from irm.chains import Workers, map_seeded
from irm.following.learner import Learner
from irm.following.settings import Assumptions
from irm.information import entropy
from irm.plots.style import colour, new_figure, small_print, tidy

LAWS = {
    "G1": "A lights B",
    "G2": "each lights\nthe other",
    "G3": "A may\nlight B",
    "G4": "may, with a\ncoin each way",
    "G4 pair": "may, with one\ncoin for a pair",
}
#: The source does not settle how G4's links were drawn.
READINGS = {"G4": "a coin for each direction", "G4 pair": "one coin for a pair"}
POLICIES = ("random", "chosen")
MEASURES = ["surprise", "surprise_without_classes", "least_surprise", "adjusted_rand", "evidence"]
#: So many objects all touch each other before the curves begin.
FIRST = 3
EFFORT = 0.1


def run(
    seed: int,
    workers: Workers,
    *,
    objects: Annotated[int, "Added one at a time."] = 18,
    tests: Annotated[tuple[int, ...], "Touches of each new object, in turn."] = (3, 6),
    worlds: Annotated[int, "For each schema."] = 30,
    link_probability: Annotated[float, "Of a possible link, in G3 and G4."] = 0.5,
    alpha: Annotated[float, "The concentration of the prior on classes."] = 1.0,
    beta: Annotated[tuple[float, float], "The Beta prior on link probabilities."] = (1.0, 1.0),
) -> irm.Finding:
    if not (FIRST < objects <= 60 and min(tests, default=0) >= 1 and 2 <= worlds <= 10_000):
        raise irm.InputError("It takes 4 to 60 objects, 1 touch or more, and 2 to 10,000 worlds.")
    if not 0 <= link_probability <= 1:
        raise irm.InputError(f"link_probability must lie from 0 to 1, not {link_probability}.")
    if not all(1e-8 <= value <= 1e8 for value in (alpha, *beta)):
        raise irm.InputError("alpha and beta must be from 1e-8 to 1e8.")
    task = partial(live_through, Assumptions(alpha, beta), objects, link_probability)
    jobs = [
        (count, name, world)
        for count in sorted(set(tests))
        for name in LAWS
        for world in range(worlds)
    ]
    rows = pd.concat(map_seeded(task, jobs, seed, workers, "worlds"))
    points = rows.groupby(["tests", "schema", "policy", "objects"])[MEASURES]
    table = points.mean().join(points.sem().add_suffix("_error"))
    notes = [
        "The learner is that of `irm follow`. A touch shows both directions of a pair at once. "
        f"Objects of the classes A and B arrive in turn, and the first {FIRST} all touch. Each "
        "later one touches a set number of earlier objects: drawn at random, or chosen one by one "
        "for the most expected information, summed over the two directions.",
        "The source does not settle whether G4 tossed a coin for each direction, or one for a "
        "pair, which then lights both ways or not at all. Both readings are shown. The second was "
        "tried after the first had failed to give people's order, so it is no test made in "
        "advance. Under it the learner takes links as undirected, so that a touch is one outcome.",
        "A new object never touches one earlier object of each class. Both kinds of learner meet "
        "the same worlds and predict those links. Surprise is -log2 of the probability given to "
        "what happens, averaged over the outcomes that the true law gives. The learner without "
        "classes has one rate for all links, learned from the random touches. Sorting is the "
        f"adjusted Rand index against A and B. Bands are one standard error over {worlds} worlds. "
        "Claims are judged on the later half of the objects.",
        f"Assumed: alpha = {alpha:g}, Beta({beta[0]:g}, {beta[1]:g}), no noise, possible links "
        f"with probability {link_probability:g}, and perfect memory. The schemas are after "
        "Tenenbaum and Niyogi 2003, but the procedure is ours. No human data are shown: only the "
        "order of difficulty comes from people.",
    ]
    found = [claim for count, own in rows.groupby("tests") for claim in claims(count, own)]
    title = "Learning curves, with random touches and with chosen ones"
    return irm.Finding(title, table.reset_index(), draw(table), found, notes)


def live_through(
    assumed: Assumptions,
    objects: int,
    link_probability: float,
    job: tuple[int, str, int],
    rng: np.random.Generator,
    pause: Callable[[], None],
) -> pd.DataFrame:
    tests, name, _ = job
    chances, classes = link_chances(name[:2], objects, link_probability), np.arange(objects) % 2
    links, directed = rng.random(chances.shape) < chances, name != "G4 pair"
    partners = {n: [rng.choice(range(k, n, 2)) for k in (0, 1)] for n in range(FIRST, objects)}

    def shown(new: int, others: list[int]) -> list[tuple[int, int]]:
        """What touching each shows. An undirected pair has only the coin of its first order."""
        return [pair for old in others for pair in [(new, old), (old, new)][: 1 + directed]]

    def touch(learner: Learner, new: int, old: int) -> None:
        for pair in shown(new, [old]):
            learner.observe(*pair, int(links[pair]))

    rows = []
    for policy in POLICIES:
        learner = Learner(replace(assumed, directed=directed), rng, EFFORT, pause)
        for old, new in combinations(range(FIRST), 2):
            touch(learner, new, old)
        for new, held_out in partners.items():
            left = [old for old in rng.permutation(new).tolist() if old not in held_out]
            for _ in range(min(tests, len(left))):
                best = 0
                if policy == "chosen":
                    lit, doubts = learner.forecast(shown(new, left))
                    best = (entropy(lit) - doubts).reshape(len(left), -1).sum(axis=1).argmax()
                touch(learner, new, left.pop(best))
            probes = shown(new, held_out)
            truth, guess = np.array([chances[p] for p in probes]), learner.forecast(probes)[0]
            dark, lit = learner.tests.results.sum(axis=0) + assumed.beta[::-1]
            shared = overlap(learner.sort().classes, classes[: new + 1])
            scores = [surprise(truth, p) for p in (guess, lit / (lit + dark), truth)]
            sorting = agreement(shared)["adjusted_rand"]
            rows.append((*job, policy, new + 1, *scores, sorting, learner.evidence))
    return pd.DataFrame(rows, columns=["tests", "schema", "world", "policy", "objects", *MEASURES])


def link_chances(name: str, objects: int, link_probability: float) -> np.ndarray:
    """Between objects of the schema's two classes in turn."""
    schema, blocks = irm.Schema.load(name), np.zeros((2, 2))
    for arc in schema.arcs.itertuples():
        chance = link_probability if arc.status == "possible" else arc.probability
        blocks[schema.names.index(arc.source), schema.names.index(arc.target)] = chance
    return blocks[np.ix_(*[np.arange(objects) % 2] * 2)]


def surprise(truth: np.ndarray, guess: np.ndarray) -> float:
    return float(-(xlogy(truth, guess) + xlogy(1 - truth, 1 - guess)).mean() / np.log(2))


def exceeds(gains: pd.Series) -> bool:
    return bool(gains.mean() > 2 * gains.sem())


def claims(tests: int, rows: pd.DataFrame) -> list[irm.Claim]:
    """Each is judged on the later half of the objects, with a world as the unit."""
    late = rows[rows["objects"] > rows["objects"].max() / 2]
    means = late.groupby(["policy", "schema", "world"])[MEASURES].mean()
    random, chosen = means.loc["random"], means.loc["chosen"]
    sorting = random["adjusted_rand"].groupby("schema").mean()
    saved = random["surprise_without_classes"] - random["surprise"]
    found = [
        irm.Claim(
            f"With {tests} random touches each, classes help to predict a new object's links under "
            "the three laws that people could learn, by more than two standard errors (bits saved: "
            f"{listed(saved.groupby('schema').mean())}).",
            all(exceeds(saved[name]) for name in ("G1", "G2", "G3")),
        ),
    ]
    for name, reading in READINGS.items():
        g3, g4 = (random.loc[law, "adjusted_rand"] for law in ("G3", name))
        text = (
            f"With {tests} random touches each and {reading} in G4, sorting follows people's ease "
            "of learning: G1 and G2, then G3, then G4 lower by more than two standard errors "
            f"({listed(sorting[['G1', 'G2', 'G3', name]])})."
        )
        harder = g3.mean() - g4.mean() > 2 * np.hypot(g3.sem(), g4.sem())
        found.append(
            irm.Claim(text, bool(min(sorting["G1"], sorting["G2"]) > g3.mean() and harder))
        )
    for name in LAWS:
        gain = (chosen - random).loc[name, "adjusted_rand"]
        text = (
            f"Under {name}, {tests} chosen touches sort the objects better than random ones, by "
            f"more than two standard errors ({gain.mean():+.2f} ± {gain.sem():.2f})."
        )
        found.append(irm.Claim(text, exceeds(gain)))
    return found


def listed(values: pd.Series) -> str:
    return ", ".join(f"{name} {value:.2f}" for name, value in values.items())


@small_print
def draw(table: pd.DataFrame) -> Figure:
    counts = table.index.unique("tests")
    figure = new_figure(6.5, 3.9 * len(counts))
    for count, part in zip(counts, figure.subfigures(len(counts), squeeze=False).flat, strict=True):
        part.suptitle(f"Touches of each new object: {count}", x=0.01, ha="left", weight="bold")
        draw_curves(part, table.loc[count])
    return figure


def draw_curves(figure: SubFigure, table: pd.DataFrame) -> None:
    panels = figure.subplots(2, len(LAWS), sharex=True, sharey="row")
    for (name, law), (top, bottom) in zip(LAWS.items(), panels.T, strict=True):
        for number, policy in enumerate(POLICIES):
            curve = table.loc[name, policy]
            style = {"color": colour(number), "marker": "os"[number], "markersize": 3.5}
            for axes, measure in ((top, "surprise"), (bottom, "adjusted_rand")):
                mean, error = curve[measure], curve[f"{measure}_error"]
                axes.plot(mean, label=f"{policy} touches", **style)
                axes.fill_between(
                    mean.index, mean - error, mean + error, color=colour(number), alpha=0.2, lw=0
                )
                tidy(axes)
        blind = table.loc[name, "random"]["surprise_without_classes"]
        top.plot(blind, "--", color="#777777", label="random touches, no classes")
        top.plot(curve["least_surprise"], ":", color="black", label="knows the law and the classes")
        top.set_title(f"$G_{name[1]}$: {law}", fontsize=7.5)
        bottom.set_xlabel("Number of objects")
        bottom.set_xticks(blind.index[:: 1 + len(blind) // 5])
    panels[0, 0].set(ylabel="Surprise at a new\nobject's link (bits)")
    panels[1, 0].set(ylabel="Sorting\n(adjusted Rand index)", ylim=(-0.1, 1.05))
    handles = panels[0, 0].get_legend_handles_labels()
    figure.legend(*handles, loc="outside lower center", ncols=2, frameon=False)

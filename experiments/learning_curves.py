"""How a simulated learner predicts and sorts new objects under G1 to G4, by how it tests them."""

from collections.abc import Callable
from functools import partial
from itertools import permutations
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
from irm.plots.style import colour, new_figure, tidy

LAWS = {
    "G1": "A lights B",
    "G2": "each lights the other",
    "G3": "A may light B",
    "G4": "each may light the other",
}
POLICIES = ("random", "chosen")
MEASURES = ["surprise", "surprise_without_classes", "least_surprise", "adjusted_rand", "evidence"]
#: So many objects are tested in every way before the curves begin.
FIRST = 3
EFFORT = 0.1


def run(
    seed: int,
    workers: Workers,
    *,
    objects: Annotated[int, "Added one at a time."] = 18,
    tests: Annotated[tuple[int, ...], "Made with each new object, in turn."] = (2, 6),
    worlds: Annotated[int, "For each schema."] = 30,
    link_probability: Annotated[float, "Of a possible link, in G3 and G4."] = 0.5,
    alpha: Annotated[float, "The concentration of the prior on classes."] = 1.0,
    beta: Annotated[tuple[float, float], "The Beta prior on link probabilities."] = (1.0, 1.0),
) -> irm.Finding:
    if not (FIRST < objects <= 60 and min(tests, default=0) >= 1 and 2 <= worlds <= 10_000):
        raise irm.InputError("It takes 4 to 60 objects, 1 test or more, and 2 to 10,000 worlds.")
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
        "The learner is that of `irm follow`. Objects of the classes A and B arrive in turn. The "
        f"first {FIRST} are tested in every way. Each later one gets a set number of tests with "
        "earlier objects: drawn at random, or chosen one by one for the most expected information.",
        "Four of its links are never tested: to and from one earlier object of each class. Both "
        "kinds of learner meet the same worlds and predict the same four links. Surprise is -log2 "
        "of the probability given to what happens, averaged over the outcomes that the true law "
        "gives. The learner without classes has one rate for all links, learned from the random "
        "tests. Sorting is the adjusted Rand index against A and B. Bands are one standard error "
        f"over {worlds} worlds. Claims are judged on the later half of the objects.",
        f"Assumed: alpha = {alpha:g}, Beta({beta[0]:g}, {beta[1]:g}), tests without noise that "
        f"each show one direction, possible links with probability {link_probability:g}, and "
        "perfect memory. The schemas are after Tenenbaum and Niyogi 2003, but the procedure is "
        "ours. No human data are shown: only the order of difficulty comes from people.",
    ]
    found = [claim for count, own in rows.groupby("tests") for claim in claims(count, own)]
    title = "Learning curves, with random tests and with chosen ones"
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
    chances, classes = link_chances(name, objects, link_probability), np.arange(objects) % 2
    links = rng.random(chances.shape) < chances
    partners = {n: [rng.choice(range(k, n, 2)) for k in (0, 1)] for n in range(FIRST, objects)}
    rows = []
    for policy in POLICIES:
        learner = Learner(assumed, rng, EFFORT, pause)
        for pair in permutations(range(FIRST), 2):
            learner.observe(*pair, int(links[pair]))
        for new, held_out in partners.items():
            untested = both_ways(new, [old for old in range(new) if old not in held_out])
            rng.shuffle(untested)
            for _ in range(min(tests, len(untested))):
                pair = untested.pop(most_telling(learner, untested) if policy == "chosen" else 0)
                learner.observe(*pair, int(links[pair]))
            probes = both_ways(new, held_out)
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


def both_ways(new: int, others: list[int]) -> list[tuple[int, int]]:
    return [pair for old in others for pair in ((new, old), (old, new))]


def most_telling(learner: Learner, pairs: list[tuple[int, int]]) -> int:
    chances, doubts = learner.forecast(pairs)
    return int(np.argmax(entropy(chances) - doubts))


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
            f"With {tests} random tests each, classes help to predict a new object's links under "
            "the three laws that people could learn, by more than two standard errors (bits saved: "
            f"{listed(saved.groupby('schema').mean())}).",
            all(exceeds(saved[name]) for name in ("G1", "G2", "G3")),
        ),
        irm.Claim(
            f"With {tests} random tests each, sorting follows people's ease of learning: G1 and "
            f"G2, then G3, then G4 ({listed(sorting)}).",
            bool(min(sorting["G1"], sorting["G2"]) > sorting["G3"] > sorting["G4"]),
        ),
    ]
    for name in LAWS:
        gain = (chosen - random).loc[name, "adjusted_rand"]
        text = (
            f"Under {name}, {tests} chosen tests sort the objects better than random ones, by "
            f"more than two standard errors ({gain.mean():+.2f} ± {gain.sem():.2f})."
        )
        found.append(irm.Claim(text, exceeds(gain)))
    return found


def listed(values: pd.Series) -> str:
    return ", ".join(f"{name} {value:.2f}" for name, value in values.items())


def draw(table: pd.DataFrame) -> Figure:
    counts = table.index.unique("tests")
    figure = new_figure(11.5, 4.8 * len(counts))
    for count, part in zip(counts, figure.subfigures(len(counts), squeeze=False).flat, strict=True):
        part.suptitle(f"Tests with each new object: {count}", x=0.01, ha="left", weight="bold")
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
                axes.plot(mean, label=f"{policy} tests", **style)
                axes.fill_between(
                    mean.index, mean - error, mean + error, color=colour(number), alpha=0.2, lw=0
                )
                tidy(axes)
        blind = table.loc[name, "random"]["surprise_without_classes"]
        top.plot(blind, "--", color="#777777", label="random tests, no classes")
        top.plot(curve["least_surprise"], ":", color="black", label="knows the law and the classes")
        top.set_title(f"$G_{name[1]}$: {law}", fontsize=11)
        bottom.set_xlabel("Number of objects")
        bottom.set_xticks(blind.index[:: 1 + len(blind) // 8])
    panels[0, 0].set(ylabel="Surprise at a new\nobject's link (bits)")
    panels[1, 0].set(ylabel="Sorting\n(adjusted Rand index)", ylim=(-0.1, 1.05))
    handles = panels[0, 0].get_legend_handles_labels()
    figure.legend(*handles, loc="outside lower center", ncols=4, frameon=False)

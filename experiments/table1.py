"""Table 1: which blocks are blickets, for children and for two detector theories."""

from typing import Annotated

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import irm
from irm.chains import Workers
from irm.plots.style import colour, new_figure, small_print, tidy

BASE_RATES = {"backwards blocking (rare)": 1 / 6, "backwards blocking (common)": 5 / 6}
BLOCKS = ("a", "b")
# The probabilistic theory's columns as the chapter prints them, used only to test the claim.
PRINTED = [0.99, 0.07, 1.00, 0.81, 0.13, 0.90, 0.93, 0.41, 0.82, 0.98, 0.91, 0.26, 0.98, 0.86]


def run(
    seed: int,
    workers: Workers,
    *,
    beta: Annotated[float, "Share of blickets, except in the rare and common conditions."] = 1 / 3,
    epsilon: Annotated[float, "The probabilistic detector's error rate."] = 0.1,
) -> irm.Finding:
    children = irm.published_ratings("blicket-children")
    rows, refutations = [], {}
    for condition, trials in zip(children["condition"], children["trials"], strict=True):
        for theory, noise in (("deterministic", 0), ("probabilistic", epsilon)):
            settings = {"beta": BASE_RATES.get(condition, beta), "epsilon": noise}
            try:
                result = irm.infer("blicket", trials, parameters=settings)
                beliefs = [result.probability(f"Has(blicket, {block})") for block in BLOCKS]
            except irm.ImpossibleTrials as refutation:
                refutations[condition, theory] = refutation.trial
                beliefs = [np.nan, np.nan]
            rows += [(condition, theory, *pair) for pair in zip(BLOCKS, beliefs, strict=True)]
    table = pd.DataFrame(rows, columns=["condition", "theory", "block", "probability"])

    shares = children[list(BLOCKS)].to_numpy()
    models = {
        theory: part["probability"].to_numpy().reshape(shares.shape)
        for theory, part in table.groupby("theory")
    }
    defined = ~np.isnan(models["deterministic"])
    noisy = dict(zip(children["condition"], models["probabilistic"], strict=True))
    r = np.corrcoef(models["probabilistic"].ravel(), shares.ravel())[0, 1]
    claims = [
        irm.Claim(
            "The probabilistic theory's 14 values round to those printed in the chapter.",
            np.allclose(models["probabilistic"].ravel(), PRINTED, rtol=0, atol=0.005),
        ),
        irm.Claim(
            "The deterministic theory can explain every condition but two cause.",
            list(refutations) == [("two cause", "deterministic")],
        ),
        irm.Claim(
            "Wherever it is defined, the deterministic theory sides with most children.",
            ((models["deterministic"] > 0.5) == (shares > 0.5))[defined].all(),
        ),
        irm.Claim(
            "In two cause, the probabilistic theory, like the children, takes both blocks for "
            "blickets and is less sure of b.",
            0.5 < noisy["two cause"][1] < noisy["two cause"][0],
        ),
    ]
    notes = [
        f"Exact inference with beta = {beta:.4g} (1/6 when blickets are rare, 5/6 when common) and "
        f"epsilon = {epsilon:.4g}. The probabilistic theory correlates with the children at "
        f"r = {r:.2f}. In the trials, + means that the detector activated.",
        *(
            f"In {condition}, trial {trial} is impossible under the {theory} theory, so those "
            "probabilities are undefined and left blank."
            for (condition, theory), trial in refutations.items()
        ),
        children.attrs["credit"],
    ]
    figure = draw(children, {"children": shares} | models)
    title = "Table 1: blicket judgments"
    return irm.Finding(title, table, figure, claims, notes, {"children": children})


@small_print
def draw(children: pd.DataFrame, series: dict[str, np.ndarray]) -> Figure:
    figure = new_figure(6.5, 4.2)
    *panels, spare = figure.subplots(2, 4, sharey=True).ravel()
    shades = ("#555555", colour(0), colour(4))
    for row, axes in enumerate(panels):
        for number, (name, values) in enumerate(series.items()):
            places = np.arange(2) + 0.29 * (number - 1)
            heights = np.nan_to_num(values[row])
            bars = axes.bar(places, heights, 0.27, color=shades[number], label=name.capitalize())
            texts = ["?" if np.isnan(x) else f"{x:.2f}" for x in values[row]]
            axes.bar_label(bars, texts, fontsize=7, padding=2, rotation=90)
        trials = children["trials"][row].replace("-", "−").replace(" ", "  ")
        condition = children["condition"][row].capitalize().replace(" (", "\n(")
        axes.set_title(f"{condition}\n{trials}", fontsize=7.5)
        axes.set_xticks(range(2), BLOCKS)
        axes.set(ylim=(0, 1.25), yticks=[0, 0.5, 1], ylabel="P(blicket)" if row % 4 == 0 else "")
        tidy(axes)
    spare.set_axis_off()
    spare.legend(*panels[0].get_legend_handles_labels(), loc="center", frameon=False)
    return figure

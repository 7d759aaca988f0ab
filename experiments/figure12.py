"""Figure 12: graded beliefs about superpencils, from base rates and ambiguous evidence."""

from typing import Annotated

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import irm
from irm.chains import Workers
from irm.plots.style import colour, new_figure, small_print, tidy


def run(
    seed: int,
    workers: Workers,
    *,
    rare: Annotated[float, "The base rate in panel (a)."] = 0.19,
    common: Annotated[float, "The base rate in panel (b)."] = 0.78,
    ambiguous: Annotated[float, "The base rate in panel (c); an assumption."] = 0.19,
) -> irm.Finding:
    designs = {
        "rare": (rare, ["ab+", "a+"], "ab"),
        "common": (common, ["ab+", "a+"], "ab"),
        "ambiguous": (ambiguous, ["ab+", "ac+"], "abc"),
    }
    rows = []
    for condition, (beta, trials, pencils) in designs.items():
        result = irm.infer("blicket-deterministic", trials, parameters={"beta": beta})
        for stage, name in enumerate(["baseline", *(f"after {trial}" for trial in trials)]):
            for pencil in pencils:
                belief = result.probability(f"Has(blicket, {pencil})", trial=stage)
                rows.append((condition, beta, name, pencil, belief))
    table = pd.DataFrame(rows, columns=["condition", "beta", "stage", "pencil", "probability"])

    # By condition: stages by pencils.
    p = {c: part["probability"].to_numpy().reshape(3, -1) for c, part in table.groupby("condition")}
    blocking, three = (p["rare"], p["common"]), p["ambiguous"]
    claims = [
        irm.Claim(
            "When both pencils activate the detector together, belief in each rises.",
            all((beliefs[1] > beliefs[0]).all() for beliefs in blocking),
        ),
        irm.Claim(
            "Once a activates it alone, a is certain and b falls back to the base rate.",
            all(np.allclose(beliefs[2], [1, beliefs[0, 1]]) for beliefs in blocking),
        ),
        irm.Claim(
            "Ambiguous evidence gives four levels of belief: the baseline, then b and c at the "
            "end, then a and b after the first trial, then a at the end.",
            three[0, 0] < three[2, 1] < three[1, 0] < three[2, 0] < 1,
        ),
    ]
    notes = [
        "Exact inference under the deterministic detector theory. The default base rates of "
        "panels (a) and (b) are adults' mean baseline ratings (Tenenbaum, Sobel, Griffiths and "
        "Gopnik, as reported in the chapter). That of panel (c) is assumed.",
        "The adults' other ratings could not be recovered, so only the model is drawn.",
    ]
    return irm.Finding("Figure 12: superpencils", table, draw(table), claims, notes)


@small_print
def draw(table: pd.DataFrame) -> Figure:
    figure = new_figure(6.5, 2.8)
    panels = figure.subplots(1, 3, sharey=True, width_ratios=[1, 1, 1.35])
    conditions = table.groupby("condition", sort=False)
    for axes, letter, (condition, rows) in zip(panels, "abc", conditions, strict=True):
        pencils = rows.groupby("pencil")
        width = 0.84 / pencils.ngroups
        for number, (pencil, beliefs) in enumerate(pencils):
            places = np.arange(3) + width * (number - (pencils.ngroups - 1) / 2)
            heights = beliefs["probability"]
            bars = axes.bar(places, heights, 0.94 * width, color=colour(number), label=pencil)
            axes.bar_label(bars, fmt="%.2f", fontsize=7, padding=2, rotation=90)
        axes.set_xticks(range(3), [stage.capitalize() for stage in rows["stage"].unique()])
        title = f"({letter}) {condition.capitalize()}, β = {rows['beta'].iloc[0]:.3g}"
        axes.set_title(title, loc="left", fontsize=8)
        tidy(axes)
    panels[0].set(ylim=(0, 1.2), yticks=[0, 0.5, 1], ylabel="P(superpencil)")
    panels[2].legend(title="Pencil", frameon=False, loc="upper left")
    return figure

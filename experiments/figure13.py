"""Figure 13: learning whether the detector is deterministic, along with which blocks work."""

from typing import Annotated

import pandas as pd
from matplotlib.figure import Figure

import irm
from irm.chains import Workers
from irm.plots.style import colour, new_figure, small_print, tidy

TWO_CAUSE = ["a+", "a+", "a+", "b-", "b+", "b+"]
STATEMENTS = {
    "deterministic": "blicket-deterministic",
    "probabilistic": "blicket",
    "a": "Has(blicket, a)",
    "b": "Has(blicket, b)",
}


def run(
    seed: int,
    workers: Workers,
    *,
    beta: Annotated[float, "The share of blocks that are blickets."] = 1 / 3,
    epsilon: Annotated[float, "The probabilistic detector's error rate."] = 0.1,
    deterministic: Annotated[float, "The deterministic theory's prior probability."] = 0.99,
) -> irm.Finding:
    result = irm.infer(
        ["blicket-deterministic", irm.Theory.load("blicket", epsilon=epsilon)],
        TWO_CAUSE,
        parameters={"beta": beta},
        theory_prior=[deterministic, 1 - deterministic],
    )
    table = pd.DataFrame({"trial": range(1, 7), "observed": TWO_CAUSE})
    for column, statement in STATEMENTS.items():
        table[column] = [result.probability(statement, trial) for trial in table["trial"]]

    p = table.set_index("trial")
    claims = [
        irm.Claim(
            "The deterministic theory is favoured for four trials, and the fifth refutes it.",
            (p["deterministic"].loc[:4] > 0.5).all() and p["deterministic"][5] == 0,
        ),
        irm.Claim("Three trials identify a as a blicket (above 0.99).", p["a"][3] > 0.99),
        irm.Claim(
            "After its one failure, b is almost, but not quite, ruled out (below 0.01).",
            0 < p["b"][4] < 0.01,
        ),
        irm.Claim(
            f"After one failure and one success, belief in b is back at beta, to two decimals "
            f"(computed: {p['b'][5]:.4f} against {beta:.4f}).",
            abs(p["b"][5] - beta) < 0.005,
        ),
        irm.Claim(
            "In the end both are probably blickets, b less surely than a.",
            0.5 < p["b"][6] < p["a"][6],
        ),
    ]
    notes = [
        f"Exact inference over the two-cause trials, with beta = {beta:.4g}, epsilon = "
        f"{epsilon:.4g} and a prior of {deterministic:.4g} on the deterministic theory. Beliefs "
        "about blocks are averaged over both theories.",
        "The chapter expects the fifth trial to cancel the fourth. Under its own noisy-OR that is "
        "only nearly so: a blicket misses with probability epsilon (1 - epsilon), since the "
        "background may stand in for it, while a false alarm has probability epsilon.",
    ]
    return irm.Finding("Figure 13: learning functional form", table, draw(table), claims, notes)


@small_print
def draw(table: pd.DataFrame) -> Figure:
    figure = new_figure(6.5, 4)
    top, bottom = figure.subplots(2, 1, sharex=True)
    for axes, label, series in (
        (top, "P(theory)", {"deterministic": colour(0), "probabilistic": colour(4)}),
        (bottom, "P(blicket)", {"a": colour(2), "b": colour(3)}),
    ):
        for side, (column, shade) in zip((-0.2, 0.2), series.items(), strict=True):
            name = column.capitalize() if axes is top else f"Block {column}"
            bars = axes.bar(table["trial"] + side, table[column], 0.38, color=shade, label=name)
            axes.bar_label(bars, fmt="%.4f", fontsize=7, padding=1)
        axes.set(ylim=(0, 1.12), yticks=[0, 0.5, 1], ylabel=label)
        axes.legend(frameon=False, loc="lower left", bbox_to_anchor=(0, 1), ncols=2)
        tidy(axes)
    ticks = [f"{n}: {seen}".replace("-", "−") for n, seen in enumerate(table["observed"], 1)]
    bottom.set_xticks(table["trial"], ticks)
    bottom.set_xlabel("After each trial (+ the detector activated, − it stayed silent)")
    return figure

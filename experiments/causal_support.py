"""Causal support against Delta P, causal power and chi-square, on published human ratings."""

from typing import Annotated

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

import irm
from irm.chains import Workers
from irm.plots.style import colour, new_figure, small_print, tidy
from irm.plots.support import MODEL_NAMES, draw_strengths

PUBLISHED = {"rats": "rats", "Buehner": "buehner-2003", "Lober and Shanks": "lober-shanks-2000"}
EFFECTS = {
    "sample size": [(2, 4, 0, 4), (10, 20, 0, 20), (25, 50, 0, 50)],
    "non-monotonic": [(30, 30, 18, 30), (24, 30, 12, 30), (12, 30, 0, 30)],
    "no contingency": [(8, 8, 8, 8), (4, 8, 4, 8), (0, 8, 0, 8)],
}


def run(
    seed: int,
    workers: Workers,
    *,
    strength_prior: Annotated[tuple[float, float], "A Beta prior on the strength."] = (1.0, 1.0),
) -> irm.Finding:
    ratings = {name: irm.published_ratings(key) for name, key in PUBLISHED.items()}
    designs = ratings | {
        name: pd.DataFrame(
            [(f"{e}/{n}", f"{f}/{m}") for e, n, f, m in cases],
            columns=["with_cause", "without_cause"],
        )
        for name, cases in EFFECTS.items()
    }
    found = {n: irm.causal_support(d, strength_prior=strength_prior) for n, d in designs.items()}
    table = pd.concat(found, names=["cases"]).reset_index().fillna({"framing": "generative"})
    table = table[["cases", "framing", "with_cause", "without_cause", "rating", *MODEL_NAMES]]
    compared = {
        name: irm.compare_ratings(ratings[name], strength_prior=strength_prior).correlations
        for name in ("Buehner", "Lober and Shanks")
    }
    correlations = pd.concat(compared, names=["ratings", "row"]).droplevel("row").reset_index()

    support = {name: part["support"].to_numpy() for name, part in found.items()}
    rats, dip = found["rats"], support["non-monotonic"]
    claims = [
        irm.Claim(
            "Support orders the three rat cases as people do; Delta P and power do not.",
            falls(support["rats"]) and not falls(rats["delta_p"]) and not falls(rats["power"]),
        ),
        irm.Claim(
            "With no contingency, support falls with the effect's base rate, as ratings do.",
            falls(support["no contingency"]),
        ),
        irm.Claim(
            "Support grows with the sample while Delta P and power stay at one half.",
            falls(-support["sample size"])
            and np.allclose(found["sample size"][["delta_p", "power"]], 0.5),
        ),
        irm.Claim(
            "At a constant Delta P of 0.4, support dips for the middle base rate, as ratings do.",
            dip[1] < min(dip[0], dip[2]),
        ),
    ]
    for (name, framing), scores in correlations.groupby(["ratings", "framing"]):
        r = scores.set_index("model")["r_rescaled"]
        rival = r.drop("support").idxmax()
        text = (
            f"Support correlates best with the {name} {framing} ratings, after rescaling "
            f"(r = {r['support']:.3f}; {MODEL_NAMES[rival]} {r[rival]:.3f})."
        )
        claims.append(irm.Claim(text, r["support"] > r[rival]))
    notes = [
        "Support is the log Bayes factor for a link, under noisy-OR (noisy-AND-NOT for preventive "
        "ratings), with a uniform prior on the background and Beta({:g}, {:g}) on the strength. "
        "Each model is rescaled by sign(x) |x|^gamma, with the gamma from 0.1 to 10 that "
        "maximises r (Griffiths and Tenenbaum 2005). Power is compared only where it is "
        "defined.".format(*strength_prior),
        *(part.attrs["credit"] for part in ratings.values()),
    ]
    figure = draw(found, correlations, strength_prior)
    tables = {"correlations": correlations}
    return irm.Finding("Causal support", table, figure, claims, notes, tables)


def falls(values: np.ndarray | pd.Series) -> bool:
    return bool((np.diff(values) < -1e-9).all())


@small_print
def draw(
    found: dict[str, pd.DataFrame], correlations: pd.DataFrame, prior: tuple[float, float]
) -> Figure:
    figure = new_figure(6.5, 9)
    rats, buehner, effects = figure.subfigures(3, 1, height_ratios=[2, 6, 2.8])
    heading = {"x": 0.005, "ha": "left", "fontweight": "bold"}

    rats.suptitle(
        "(a) Gene expression in rats (effects/trials with and without the cause)", **heading
    )
    panels = rats.subplots(1, 4)
    for axes, column in zip(panels, ["rating", "delta_p", "power", "support"], strict=True):
        bars(axes, found["rats"], column, found["rats"][column])
        label_cases(axes, found["rats"])
    panels[0].errorbar(range(3), "rating", "margin", fmt="none", data=found["rats"], color="black")

    buehner.suptitle("(b) Buehner, Cheng and Clifford 2003 (models rescaled)", **heading)
    draw_buehner(buehner, found["Buehner"], correlations[correlations["ratings"] == "Buehner"])

    effects.suptitle("(c) Three effects that ΔP and power miss", **heading)
    for axes, (name, cases) in zip(effects.subplots(1, 3), EFFECTS.items(), strict=True):
        results = [irm.causal_support(*case, strength_prior=prior) for case in cases]
        draw_strengths(axes, {f"{r.label}: support {r.support:.2f}": r.strength for r in results})
        axes.set_title(name.capitalize())
        axes.legend(frameon=False, handlelength=0.8, borderaxespad=0, fontsize=7, loc="upper right")
        axes.set(yticks=[], ylabel="Posterior density" * (axes is effects.axes[0]))
    return figure


def draw_buehner(part: SubFigure, table: pd.DataFrame, correlations: pd.DataFrame) -> None:
    scores = correlations.set_index(["framing", "model"])
    grid = part.subplots(5, 2, sharex="col")
    for panels, (framing, rows) in zip(grid.T, table.groupby("framing"), strict=True):
        bars(panels[0], rows, "rating", rows["rating"])
        panels[0].set(ylim=(0, 100), title=framing.capitalize())
        for axes, model in zip(panels[1:], MODEL_NAMES, strict=True):
            score = scores.loc[framing, model]
            negated = (model, framing) == ("delta_p", "preventive")
            values = -rows[model] if negated else rows[model]
            scaled = np.sign(values) * (values.abs() / values.abs().max()) ** score["gamma"]
            bars(axes, rows, model, scaled)
            axes.set(yticks=[0, 1], ylim=(1.1 * min(scaled.min(), 0), 1.4))
            axes.set_ylabel("−" * negated + MODEL_NAMES[model])
            axes.text(0.015, 0.83, f"r = {score['r_rescaled']:.2f}", transform=axes.transAxes)
        label_cases(panels[-1], rows.replace("/8$", "", regex=True))
        panels[-1].set_xlabel("Effects in 8 trials with and without the cause")


def bars(axes: Axes, rows: pd.DataFrame, column: str, values: pd.Series) -> None:
    shade = colour(list(MODEL_NAMES).index(column)) if column in MODEL_NAMES else "#777777"
    axes.bar(range(len(rows)), values.fillna(0), 0.7, color=shade)
    for place in np.flatnonzero(values.isna()):
        axes.text(place, 0.03, "undef.", ha="center", fontsize=7, rotation=90)
    axes.axhline(0, color="black", linewidth=0.6)
    axes.set_ylabel(MODEL_NAMES.get(column, "People"))
    axes.margins(x=0.02)
    tidy(axes)


def label_cases(axes: Axes, rows: pd.DataFrame) -> None:
    axes.set_xticks(range(len(rows)), rows["with_cause"] + "\n" + rows["without_cause"], fontsize=7)

"""What is tested of an estimate, and how it came out."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from irm.arrays import Bools
from irm.structure.queries.estimation import Contrast, Study

#: The share of rows that may lack their like in an arm before that is worth telling.
_FEW = 0.05


@dataclass(frozen=True)
class Check:
    name: str
    #: None where there is no mark to pass.
    passed: bool | None
    value: float
    statement: str


def plain(number: float, scale: float = 0.0) -> str:
    """To three digits of the number, or two of `scale` if that is finer. Never as 2.28e+03."""
    size = min(abs(number) or np.inf, 10 * scale or np.inf)
    if not np.isfinite(size):
        return "0"
    size = max(size, scale / 100, abs(number) * 1e-9)
    if not 1e-7 < max(abs(number), size) < 1e15:
        return f"{number:.3g}"
    digits = 2 - int(np.floor(np.log10(size)))
    text = f"{round(number, digits) + 0.0:,.{max(digits, 0)}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def checks_of(study: Study, found: Contrast, level: float) -> Iterator[Check]:
    yield from _ranges(study)
    yield _overlap(study, found)
    if found.incomplete > found.used / 100:
        yield Check(
            "missing_cells",
            None,
            found.incomplete / (found.incomplete + found.used),
            f"{found.incomplete:,} rows lack a cell that is needed, and like rows among the other "
            f"{found.used:,} stand in for them.",
        )
    if found.exposure:
        yield _robustness(found, level)


def _ranges(study: Study) -> Iterator[Check]:
    data = study.data
    for node, value in dict.fromkeys(item for arm in study.arms for item in arm.items()):
        seen = data.column(node)[study.rows]
        if not np.nanmin(seen) <= value <= np.nanmax(seen) and data.continuous[node]:
            yield Check(
                "range",
                False,
                value,
                f"{data.names[node]}={value:.10g} lies outside the data, which run from "
                f"{np.nanmin(seen):.6g} to {np.nanmax(seen):.6g}.",
            )


def _overlap(study: Study, found: Contrast) -> Check:
    share = found.incomparable
    lack = f"For {share:.0%} of the rows, hardly any like them have one of the two settings"
    if found.part is not None:
        words = f"{lack}. The answer is only for {comparable_part(study, found.part)}."
    elif share > _FEW:
        words = f"{lack}, so the regression extends to them."
    else:
        words = f"For {1 - share:.0%} of the rows, others like them have each setting."
    return Check("overlap", share <= _FEW, share, words)


def comparable_part(study: Study, part: Bools) -> str:
    """With the covariates in which those rows differ most from all."""
    data, differences = study.data, []
    for node in study.ranking:
        values, name = data.column(node), data.names[node]
        shown = [(values, f"mean {name} ", False)]
        if data.sizes[node] and not data.ordinal[node]:
            states = list(enumerate(data.states[node]))[int(data.sizes[node] == 2) :]
            shown = [(values == code, f"{name}={state} in ", True) for code, state in states]
        for cells, words, is_share in shown:
            seen = study.target & study.rows & ~np.isnan(values)
            if (seen & part).any() and (spread := cells[seen].std()):
                means = cells[seen & part].mean(), cells[seen].mean()
                ours, every = (f"{m:.0%}" if is_share else plain(m) for m in means)
                differences.append(
                    (-abs(means[0] - means[1]) / spread, f"{words}{ours} against {every}")
                )
    told = "; ".join(words for _, words in sorted(differences)[:3])
    return f"the {part.sum():,} rows that can be compared" + f" ({told} in all)" * bool(told)


def _robustness(found: Contrast, level: float) -> Check:
    """The robustness value of Cinelli and Hazlett 2020."""

    def share(bias: float) -> float:
        ratio = max(bias, 0) / found.exposure
        return min(0.99, float(2 * ratio / (np.sqrt(ratio**2 + 4) + ratio)))

    whole = share(abs(found.value))
    margin = abs(found.value) - stdtrit(found.freedom, (1 + level) / 2) * found.error
    words = (
        f"To erase it, a hidden confounder would have to explain {100 * whole:.2g}% of "
        "the remaining variance of both the cause and the outcome"
    )
    reach = f"; at {100 * share(margin):.2g}%, the interval would reach 0." if margin > 0 else "."
    return Check("hidden_confounder", None, whole, words + reach)

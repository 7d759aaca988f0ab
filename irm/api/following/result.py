"""The result of `irm.follow`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from irm.api.following.forecasts import FORECASTS_FILE, Forecasts
from irm.following.course import Course
from irm.following.trials import ASKED, TrialRun, Trials
from irm.information import rank_tests
from irm.output import json_text, saving, versions, write_csv, write_text
from irm.relations.identity import id_index
from irm.screen import ShortRepr

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMAT = 1
_TABLES = ("predictions", "history", "classes", "classes_by_trial")
RESULT_FILES = (*(f"{name}.csv" for name in _TABLES), FORECASTS_FILE, "summary.json", "report.html")
_OWN_COLUMNS = (
    *("trial", "source", "target", "value", "probability", "surprise", "objects", "classes"),
    *("mean_classes", "evidence", "noise", "node", "class", "tests", "bits", "trials"),
)


@dataclass(frozen=True, eq=False, repr=False)
class Following(ShortRepr):
    """Every table but `predictions` starts with the columns that tell the runs apart."""

    trials: Trials
    courses: list[Course]
    settings: dict[str, Any]
    seed: int

    @property
    def by(self) -> list[str]:
        return [f"given_{name}" if name in _OWN_COLUMNS else name for name in self.trials.by]

    def _table(self, of_run: Callable[[TrialRun, Course], pd.DataFrame]) -> pd.DataFrame:
        runs = self.trials.runs
        parts = list(map(of_run, runs, self.courses))
        names = self.trials.rows.values_of(self.trials.by).set_axis(self.by, axis=1)
        names = names.mask(names.eq("")).ffill()
        firsts = np.repeat([run.rows[0] for run in runs], list(map(len, parts)))
        filled = [part for part in parts if len(part)] or parts[:1]
        sides = names.iloc[firsts].reset_index(drop=True), pd.concat(filled, ignore_index=True)
        return pd.concat(sides, axis=1)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """The rows as given, and the `probability` of lighting up given the earlier ones alone.

        Where a row holds both outcomes of a touch, `probability_back` is the source's.
        """
        touches, probability = self.trials.touches, np.empty(len(self.trials.rows.given))
        for run, course in zip(self.trials.runs, self.courses, strict=True):
            probability[run.rows] = course.probability
        added = {"probability": probability}
        if touches is not None:
            added = {"probability": probability[::2], "probability_back": probability[1::2]}
        given = self.trials.rows.given if touches is None else touches
        return given.rename(columns={name: f"given_{name}" for name in added}).assign(**added)

    @cached_property
    def history(self) -> pd.DataFrame:
        """Each trial with its `probability` and `surprise` in bits, and what holds after it."""
        ends = self.trials.rows.values_of(self.trials.rows.ends)
        ends = ends.set_axis(["source", "target"], axis=1)

        def of_run(run: TrialRun, course: Course) -> pd.DataFrame:
            value = np.where(run.tests[:, 2] == ASKED, np.nan, run.tests[:, 2])
            with np.errstate(divide="ignore"):
                surprise = np.log2(1 / np.abs(1 - value - course.probability))
            return pd.DataFrame(
                {
                    "trial": np.arange(len(value)) + 1,
                    **ends.iloc[run.rows].reset_index(drop=True),
                    "value": value,
                    "probability": course.probability,
                    "surprise": surprise,
                    "objects": [len(each.classes) for each in course.sortings],
                    "classes": [each.classes.max(initial=-1) + 1 for each in course.sortings],
                    "mean_classes": [each.mean_count for each in course.sortings],
                    "evidence": course.evidence,
                    "noise": course.noise,
                }
            )

        return self._table(of_run)

    @cached_property
    def classes_by_trial(self) -> pd.DataFrame:
        """trial, node, class, probability: the objects tested so far, after each trial."""
        return self._table(lambda run, course: _classes(run, course, 0))

    @cached_property
    def classes(self) -> pd.DataFrame:
        """node, class, probability, after the last trial."""
        table = self._table(lambda run, course: _classes(run, course, len(run.rows) - 1))
        return table.drop(columns="trial")

    @cached_property
    def runs(self) -> pd.DataFrame:
        """How each run ended, and its mean surprise."""
        lengths = [len(run.rows) for run in self.trials.runs]
        groups = self.history.groupby(np.repeat(np.arange(len(lengths)), lengths))
        last = groups.tail(1).reset_index(drop=True).rename(columns={"trial": "trials"})
        last["surprise"] = groups["surprise"].mean()
        return last[[*self.by, "trials", "objects", "classes", "evidence", "noise", "surprise"]]

    @cached_property
    def _forecasts(self) -> Forecasts:
        directed = self.settings["directed"]

        def of_run(run: TrialRun, course: Course) -> pd.DataFrame:
            tested = run.tests[run.tests[:, 2] != ASKED]
            counts = np.zeros((len(run.ids) + 1,) * 2, np.int64)
            np.add.at(counts, (tested[:, 0], tested[:, 1]), 1)
            ids, (sources, targets) = id_index([*run.ids, ""]), course.pairs.T
            tests = (counts if directed else counts + counts.T)[sources, targets]
            table = pd.DataFrame({"source": ids[sources], "target": ids[targets], "tests": tests})
            return rank_tests(table, course.chances, course.entropies)

        return Forecasts(self._table(of_run), directed)

    def next_tests(self, pairs: Any = None, top: int | None = None, new: Any = ()) -> pd.DataFrame:
        """For each run, the tests still worth making, or `pairs`, by expected information.

        `pairs` may name objects not yet tested. `new` lists those that only look like slips.
        """
        return self._forecasts.best(self._forecasts.ranked(pairs, new), top)

    @property
    def _names(self) -> list[str]:
        return [", ".join(map(str, row)) for row in self.runs[self.by].to_numpy(object)]

    def plot(self) -> "Figure":
        """The predictions, the evidence and the classes, trial by trial."""
        from irm.plots.following import plot_following

        single = len(self.courses) == 1
        return plot_following(self.history, self.classes_by_trial if single else None, self._names)

    @property
    def summary(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "settings": self.settings,
            "seed": self.seed,
            "versions": versions(),
            "runs": self.runs.to_dict("records"),
        }

    def save(
        self, folder: str | PathLike[str], report: bool = True, overwrite: bool = False
    ) -> None:
        """The tables as CSV, summary.json and report.html."""
        with saving(folder, "follow", overwrite) as draft:
            for name in _TABLES:
                write_csv(draft / f"{name}.csv", getattr(self, name))
            write_csv(draft / FORECASTS_FILE, self._forecasts.table)
            write_text(draft / "summary.json", json_text(self.summary))
            if report:
                write_text(draft / "report.html", self._page(fragment=False))

    def _page(self, fragment: bool) -> str:
        from irm.report.page import Pick, Section, render_page, short_name

        runs = self.runs
        notes = [
            "Each trial is predicted from the earlier ones alone. Surprise is in bits: a coin's "
            "toss has 1. Evidence is the log Bayes factor for classes, against each object being a "
            "class of its own: above 3, the odds are over 20 to 1.",
            f"{self.trials.description} Seed {self.seed}.",
        ]
        pick = Pick(", ".join(self.by), self._names, self.by) if len(runs) > 1 else None
        sections = [
            Section("Learning", [], [self.plot()], [runs], "", self._findings, notes, 2, pick),
            Section("Classes", tables=[self.classes], digits=2),
            Section("Best next tests", tables=[self.next_tests(top=5)], digits=2),
            Section("Trials", tables=[self.history], digits=2),
        ]
        title = f"A learner's course through {short_name(self.trials.rows.table.name)}"
        return render_page(title, sections[: 1 if fragment else None], fragment)

    @property
    def _findings(self) -> str:
        def span(column: str) -> str:
            low, high = self.runs[column].min(), self.runs[column].max()
            return f"{low:,}" if low == high else f"{low:,} to {high:,}"

        runs, evidence = len(self.runs), self.runs["evidence"]
        strong = int((evidence > 3).sum())
        verdict = (
            f"The evidence for classes, {evidence[0]:.2f}, is {'not ' * (not strong)}strong."
            if runs == 1
            else f"The evidence for classes is strong in {strong} of the {runs} runs."
        )
        return (
            f"After {span('trials')} trials the learner sorts {span('objects')} objects into "
            f"{span('classes')} class{'es' * (span('classes') != '1')}. {verdict}"
        )

    def _repr_html_(self) -> str:
        return self._page(fragment=True)

    def __str__(self) -> str:
        lines = [self.runs.to_string(index=False, float_format="{:.3f}".format, max_rows=40)]
        if len(self.courses) == 1:
            for number, nodes in self.classes.groupby("class")["node"]:
                lines.append(f"Class {number}: {', '.join(map(str, nodes))}")
        return "\n".join(lines)


def _classes(run: TrialRun, course: Course, first: int) -> pd.DataFrame:
    sortings = course.sortings[first:]
    sizes = [len(each.classes) for each in sortings]
    return pd.DataFrame(
        {
            "trial": np.repeat(np.arange(len(sortings)) + first + 1, sizes),
            "node": id_index(run.ids)[np.concatenate([np.arange(size) for size in sizes])],
            "class": np.concatenate([each.classes for each in sortings]) + 1,
            "probability": np.concatenate([each.probability for each in sortings]),
        }
    )

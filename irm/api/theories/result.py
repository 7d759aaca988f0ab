"""The result of `irm.infer`."""

from collections.abc import Callable, Iterable
from dataclasses import astuple, dataclass
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any

import pandas as pd

from irm.api.theories.theory import Theory
from irm.errors import InputError
from irm.output import csv_text, json_text, saving, versions
from irm.screen import ShortRepr
from irm.tables.grid import text_of
from irm.theories.averaging import Rivals, Row, is_question
from irm.theories.counts import Count
from irm.theories.exact import open_choices
from irm.theories.model import Atom
from irm.theories.posterior import LearnedParameter, Posterior

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from irm.chains import Run

FORMAT = 1
_ESTIMATE = ("probability", "standard_error")
_TABLES = ("facts", "links", "counts", "theories", "parameters", "predictions", "history")
RESULT_FILES = (*(f"{name}.csv" for name in _TABLES), "summary.json", "report.html")


def _kind(key: Any) -> str:
    if isinstance(key, Count):
        return "count"
    return "fact" if isinstance(key, Atom) else "question" if is_question(key) else "link"


def _text(key: Any) -> str:
    return str(key) if isinstance(key, Atom | Count) else f"{key[0]} -> {key[1]}"


@dataclass(frozen=True, eq=False, repr=False)
class Inference(ShortRepr):
    """Tables start with `participant` and `condition` if the trials had them. Where the inference
    was sampled, probabilities have a `standard_error` beside them."""

    #: Those of "participant" and "condition" that tell the runs apart.
    by: tuple[str, ...]
    groups: dict[tuple[str, ...], Rivals]
    models: dict[str, Theory]
    settings: dict[str, Any]

    @property
    def _posteriors(self) -> list[Posterior]:
        return [p for rivals in self.groups.values() for p in rivals.posteriors.values()]

    @property
    def exact(self) -> bool:
        return not any(posterior.sampled for posterior in self._posteriors)

    def _table(
        self, columns: Iterable[str], rows: Callable[[Rivals], Iterable[Row]], refuted: bool = False
    ) -> pd.DataFrame:
        listed = [
            (*group, *row)
            for group, rivals in self.groups.items()
            if rivals.possible or refuted
            for row in rows(rivals)
        ]
        table = pd.DataFrame(listed, columns=[*self.by, *columns])
        return table.drop(columns=["standard_error"] * self.exact, errors="ignore")

    def _final(self, kind: str, labels: tuple[str, ...]) -> pd.DataFrame:
        def rows(rivals: Rivals) -> Iterable[Row]:
            for key, *estimate in rivals.statements(rivals.last):
                if _kind(key) == kind:
                    parts = [key] if kind == "fact" else key
                    yield *(astuple(key) if kind == "count" else map(str, parts)), *estimate

        return self._table([*labels, *_ESTIMATE], rows)

    @cached_property
    def facts(self) -> pd.DataFrame:
        """statement, probability: each ground structural predicate, after all the trials."""
        return self._final("fact", ("statement",))

    @cached_property
    def links(self) -> pd.DataFrame:
        """cause, effect, probability: each link that the laws allow."""
        return self._final("link", ("cause", "effect"))

    @cached_property
    def counts(self) -> pd.DataFrame:
        """type, count, or_more, probability: how many there are of each type that is unseen."""
        return self._final("count", ("type", "count", "or_more"))

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """trial, effect, probability: each outcome marked "?", given the earlier trials or, with
        `hindsight`, all the others. The trial's carried columns follow."""
        own = ["trial", "effect", *_ESTIMATE]
        carried = next((p.trials[0].carried for p in self._posteriors if p.trials), {})

        def rows(rivals: Rivals) -> Iterable[Row]:
            for trial, effect, *estimate in rivals.predictions():
                yield trial, str(effect), *estimate, *rivals.trials[trial - 1].carried.values()

        titles = [f"given_{name}" if name in own else name for name in carried]
        return self._table([*own, *titles], rows, refuted=True)

    @cached_property
    def theories(self) -> pd.DataFrame:
        """theory, prior, log_evidence, probability."""

        def rows(rivals: Rivals) -> Iterable[Row]:
            parts = rivals.theories(rivals.last), rivals.prior, rivals.log_evidences(rivals.last)
            return [(row[0], p, z, *row[1:]) for row, p, z in zip(*parts, strict=True)]

        return self._table(["theory", "prior", "log_evidence", *_ESTIMATE], rows)

    @staticmethod
    def learned(rivals: Rivals, stop: int) -> list[tuple[str, str, LearnedParameter]]:
        return [
            (theory, name, parameter)
            for theory, posterior in rivals.posteriors.items()
            if stop in posterior.estimates
            for name, parameter in posterior.learned(stop).items()
        ]

    @cached_property
    def parameters(self) -> pd.DataFrame:
        """theory, parameter, mean, low, high: each learned parameter, with its 95% interval."""

        def rows(rivals: Rivals) -> Iterable[Row]:
            for theory, name, found in self.learned(rivals, rivals.last):
                yield theory, name, found.mean, found.quantile(0.025), found.quantile(0.975)

        return self._table(["theory", "parameter", "mean", "low", "high"], rows)

    @cached_property
    def history(self) -> pd.DataFrame:
        """trial, observed, kind, statement, probability, from the prior (trial 0) on.

        The kinds are fact, link, count, theory, and parameter (whose posterior mean is given).
        Without `by_trial`, only the last trial is there.
        """
        several = len(self.models) > 1

        def rows(rivals: Rivals) -> Iterable[Row]:
            for stop in rivals.stops if self.settings["by_trial"] else [rivals.last]:
                when = stop, rivals.observed[stop]
                for key, *estimate in rivals.statements(stop):
                    if _kind(key) != "question":
                        yield *when, _kind(key), _text(key), *estimate
                if several:
                    yield from ((*when, "theory", *row) for row in rivals.theories(stop))
                for theory, name, found in self.learned(rivals, stop):
                    yield (
                        *when,
                        "parameter",
                        f"{name} in {theory}" if several else name,
                        found.mean,
                        None,
                    )

        return self._table(["trial", "observed", "kind", "statement", *_ESTIMATE], rows)

    def probability(
        self,
        statement: str,
        trial: int | None = None,
        condition: str | None = None,
        participant: Any = None,
    ) -> float:
        """Of a fact, a link ("Contact(a, detector) -> Active(detector)"), a count ("2 of Power")
        or a theory's name, after all the trials or after so many."""
        rivals = self._group({"participant": participant, "condition": condition})
        stop = rivals.last if trial is None else trial
        if stop not in rivals.stops:
            hint = " ".join(rivals.refutations) if not rivals.possible else "Use by_trial=True."
            beyond = f"There are {rivals.last} trials." if not 0 <= stop <= rivals.last else hint
            raise InputError(f"There is no posterior after trial {stop}. {beyond}")
        wanted = self._spelling(statement)
        answers = [(_text(key), value) for key, value, _ in rivals.statements(stop)]
        for text, value, *_ in (*answers, *rivals.theories(stop)):
            if self._spelling(text) == wanted:
                return float(value)
        examples = ", ".join(text for text, _ in answers[:3])
        raise InputError(f"{statement!r} is not a fact, link or theory here, such as {examples}.")

    def _group(self, chosen: dict[str, Any]) -> Rivals:
        for role, name in chosen.items():
            if role not in self.by and name not in (None, ""):
                raise InputError(f"The trials have no {role} column.")
        key = tuple(text_of(chosen[role]) for role in self.by)
        if key not in self.groups:
            kinds, names = " and ".join(f"{role}s" for role in self.by), map(", ".join, self.groups)
            raise InputError(f"The {kinds} are {list(names)[:20]}: name one.")
        return self.groups[key]

    def _spelling(self, statement: str) -> list[Any]:
        """The same for any spacing and letter case, and either order of a symmetric pair."""
        model = next(iter(self.models.values()))
        predicates = {name.casefold(): p for name, p in (model.structural | model.causal).items()}
        parts: list[Any] = []
        for text in statement.casefold().replace("→", "->").split("->"):
            atom = Atom.parse(text)
            known = predicates.get(atom.predicate) if atom else None
            parts.append(known.atom(atom.arguments) if known and atom else text.strip())
        return parts

    __getitem__ = probability

    @property
    def refutations(self) -> list[str]:
        """A statement for each theory that some trial made impossible."""
        return [
            f"{', '.join(group)}: {text}" if group else text
            for group, rivals in self.groups.items()
            for text in rivals.refutations
        ]

    @property
    def run(self) -> "Run | None":
        """Of the sampled runs, one that did not converge, or else the first."""
        runs = [run for posterior in self._posteriors for run in posterior.runs.values()]
        return min(runs, key=lambda run: run.diagnostics.converged, default=None)

    @property
    def converged(self) -> bool:
        return self.run is None or self.run.diagnostics.converged

    @property
    def method(self) -> str:
        """How the posterior was computed, in words."""
        if self.run is not None:
            return f"Sampled with seed {self.settings['seed']}. {self.run.diagnostics.statement}"
        count = 2 ** max(open_choices(posterior.space) for posterior in self._posteriors)
        some = "up to " * (len(self._posteriors) > 1)
        return f"Exact, over {some}{count:,} {'hypotheses' if count > 1 else 'hypothesis'}."

    @cached_property
    def shown(self) -> pd.DataFrame:
        """The rows of `history` worth showing: no fact that a theory settles, and links only
        where they say more than the facts do."""
        open_facts = {str(fact) for p in self._posteriors for fact in p.grounding.facts}
        kinds = ["theory", "count", "parameter"]
        ways = [clauses for p in self._posteriors for clauses in p.space.clauses]
        if not open_facts or any(len(clauses) > 1 or clauses[0][0] > 1 for clauses in ways):
            kinds.append("link")
        rows = self.history
        return rows[rows["kind"].isin(kinds) | rows["statement"].isin(open_facts)]

    def plot(self) -> "Figure":
        """Beliefs and predictions trial by trial, and each learned parameter's posterior."""
        from irm.plots.inference import plot_inference

        several = len(self.models) > 1
        learned = {
            name + f" in {theory}" * several + f" ({', '.join(group)})" * bool(group): p
            for group, rivals in self.groups.items()
            for theory, name, p in self.learned(rivals, rivals.last)
        }
        return plot_inference(self.shown, self.predictions, learned)

    @property
    def summary(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "settings": {
                "parameters": {n: t.settings for n, t in self.models.items()},
                **self.settings,
            },
            "seed": self.settings.get("seed"),
            "versions": versions(),
            "exact": self.exact,
            "converged": self.converged,
            "diagnostics": self.run and self.run.diagnostics.to_dict(),
            "refutations": self.refutations,
        }

    def to_dict(self) -> dict[str, Any]:
        return self.summary | {name: getattr(self, name).to_dict("records") for name in _TABLES}

    def save(
        self, folder: str | PathLike[str], report: bool = True, overwrite: bool = False
    ) -> None:
        """Each table that has rows as CSV, summary.json and report.html."""
        tables = {f"{name}.csv": getattr(self, name) for name in _TABLES}
        files = {name: csv_text(table) for name, table in tables.items() if len(table)}
        files["summary.json"] = json_text(self.summary)
        if report:
            files["report.html"] = self._page(fragment=False)
        finished = self.run is None or not self.run.interrupted
        with saving(folder, "infer", overwrite, finished) as draft:
            for name, text in files.items():
                (draft / name).write_text(text, encoding="utf-8", newline="")

    def _page(self, fragment: bool) -> str:
        from irm.plots.traces import plot_traces
        from irm.report.page import Section, render_page

        warnings = self.refutations + [self.method] * (not self.converged)
        notes = self._heading()
        sections = [
            Section("Beliefs", [], [self.plot()], [], " ".join(warnings), self._findings, notes)
        ]
        for name in _TABLES[: 1 if fragment else -1]:
            if len(table := getattr(self, name)):
                sections.append(Section(name.capitalize(), tables=[table]))
        if self.run is not None and not fragment:
            sections.append(Section("Chains", [self.method], [plot_traces(self.run)]))
        return render_page(f"Inference with {' and '.join(self.models)}", sections, fragment)

    @property
    def _findings(self) -> str:
        rows = self.shown[self.shown["kind"] != "parameter"]
        last = rows.drop_duplicates([*self.by, "kind", "statement"], keep="last")
        means = last.groupby(["kind", "statement"], sort=False)["probability"].mean()
        counted = means.index.get_level_values("kind") == "count"
        means = pd.concat([means[counted].nlargest(1), means[~counted].nlargest(3)]).droplevel(0)
        over = f", on average over {len(self.groups)} runs" * (len(self.groups) > 1)
        listed = "; ".join(f"{statement}, {chance:.2f}" for statement, chance in means.items())
        return f"Most probable in the end{over}: {listed}." * bool(listed)

    def _heading(self) -> list[str]:
        return (
            [
                f"Theory {name}: {', '.join(f'{k} = {v}' for k, v in theory.settings.items())}"
                for name, theory in self.models.items()
            ]
            + [self.method]
            + ["Predictions use hindsight."] * self.settings["hindsight"]
        )

    def _repr_html_(self) -> str:
        return self._page(fragment=True)

    def to_text(self, links: bool = False, by_trial: bool = False) -> str:
        """For a terminal. The options add all the links, and the history however long."""
        from irm.report.inference import beliefs_text

        rows = self.shown
        if links:
            rows = self.history[
                (self.history["kind"] == "link") | self.history.index.isin(rows.index)
            ]
        body = beliefs_text(rows, self.parameters, self.predictions, links, by_trial)
        return "\n".join([*self._heading(), *self.refutations, "", body])

    def __str__(self) -> str:
        return self.to_text()

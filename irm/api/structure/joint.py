"""What `learn_structure` returns for several systems."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from irm.api.structure.result import FORMAT, RESULT_FILES, StructurePosterior, saving_run
from irm.chains import Run
from irm.chains.clock import CpuClock
from irm.chains.diagnostics import Diagnostics
from irm.output import json_text, write_csv, write_text
from irm.schemas.schema import Schema
from irm.structure.data.systems import folder_names
from irm.structure.posterior.storage import DRAWS_FILE, StoredLearning
from irm.structure.posterior.summary import variable_classes
from irm.structure.posterior.updating import updated_schema
from irm.structure.sampler.job import LearningJob
from irm.structure.sampler.joint import runs_of_systems

_SHOWN = 20


def result_files(job: LearningJob) -> list[str]:
    """All that saving the job's result may write."""
    if not job.is_joint:
        return list(RESULT_FILES)
    own = [name for name in RESULT_FILES if name not in (DRAWS_FILE, "schema.toml")]
    within = [f"{folder}/{name}" for folder in folder_names(list(job.systems)) for name in own]
    return [DRAWS_FILE, "schema.toml", "classes.csv", "summary.json", "report.html", *within]


@dataclass(frozen=True, eq=False, repr=False)
class JointPosterior(Mapping[str, StructurePosterior]):
    """Each system's posterior by its name, and the classes and schema that they share."""

    job: LearningJob
    #: None when the posterior is exact.
    run: Run | None
    clock: CpuClock
    versions: dict[str, str]

    def __post_init__(self) -> None:
        _ = self.systems  # so that a problem with no answer fails at once

    @cached_property
    def systems(self) -> dict[str, StructurePosterior]:
        count = len(self.job.systems)
        runs = [None] * count if self.run is None else runs_of_systems(self.run, count)
        return {
            name: StructurePosterior(
                self.job, runs[number], self.clock, self.versions, system=number, joint=self
            )
            for number, name in enumerate(self.job.systems)
        }

    def __getitem__(self, name: str) -> StructurePosterior:
        return self.systems[str(name)]

    def __iter__(self) -> Iterator[str]:
        return iter(self.systems)

    def __len__(self) -> int:
        return len(self.systems)

    @property
    def _first(self) -> StructurePosterior:
        return next(iter(self.values()))

    def _stacked(self, table: str) -> pd.DataFrame:
        tables = {name: getattr(part, table) for name, part in self.items()}
        return pd.concat(tables, names=["system"]).reset_index("system").reset_index(drop=True)

    @property
    def edges(self) -> pd.DataFrame:
        """Every system's `edges`, with a column that names it."""
        return self._stacked("edges")

    @property
    def graph(self) -> pd.DataFrame:
        return self._stacked("graph")

    @cached_property
    def classes(self) -> pd.DataFrame:
        """Of the variables of all systems."""
        return variable_classes(self._first.problem, self._first.beliefs.labels, self.job.schema)

    @cached_property
    def schema(self) -> Schema:
        return updated_schema([(p.problem, p.beliefs) for p in self.values()], self.job.schema)

    def to_schema(self) -> Schema:
        """The given schema, if any, updated with what all the systems have shown."""
        return self.schema

    @property
    def doubt(self) -> dict[str, float] | None:
        return self._first.doubt

    @property
    def seed(self) -> int:
        return self.job.plan.seed

    @property
    def diagnostics(self) -> Diagnostics | None:
        """Of all the systems together. None when the posterior is exact."""
        return None if self.run is None else self.run.diagnostics

    @property
    def converged(self) -> bool:
        """The chains agree on the whole, and on each system."""
        whole = self.run is None or self.run.diagnostics.converged
        return whole and all(part.converged for part in self.values())

    @property
    def statement(self) -> str:
        if self.run is None:
            return "Exact: every combination of acyclic graphs was listed."
        unsettled = [name for name, part in self.items() if not part.converged]
        if not unsettled or not self.run.diagnostics.converged:
            return self.run.diagnostics.statement
        names = ", ".join(unsettled[:_SHOWN]) + ", ..." * (len(unsettled) > _SHOWN)
        return f"Not converged in {names}. Run longer (--draws), or with more --chains."

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each system."""
        rows = [
            (name, folder, len(data.codes), len(data.names), len(part.graph), part.converged)
            for (name, part), folder, data in zip(
                self.items(), folder_names(list(self)), self.job.systems.values(), strict=True
            )
        ]
        columns = ["system", "folder", "rows", "variables", "edges", "converged"]
        return pd.DataFrame(rows, columns=columns)

    @property
    def headline(self) -> str:
        systems, count = len(self), self.classes["class"].nunique()
        return (
            f"{systems} system{'s' * (systems != 1)} with {len(self.classes)} variables in all, "
            f"in {count} class{'es' * (count != 1)}, under {self._first.prior_name} "
            f"(seed {self.seed})."
        )

    @property
    def summary(self) -> dict[str, Any]:
        """What `summary.json` holds."""
        usual = {} if self.run is None else self.run.diagnostics.to_dict()
        return {
            "format": FORMAT,
            "systems": self.table.to_dict("records"),
            "variables": len(self.classes),
            "settings": self._first.settings | self.job.settings,
            "seed": self.seed,
            "classes": self.classes["class"].nunique(),
            "doubt": self.doubt,
            "converged": self.converged,
            "diagnostics": usual | {"converged": self.converged, "statement": self.statement},
            "versions": self.versions,
            "cpu_seconds": self.clock.with_chains(self.run) if self.run else self.clock.seconds,
        }

    def save(
        self, folder: str | PathLike[str], report: bool = True, overwrite: bool = False
    ) -> None:
        """Write the schema, and a folder for each system, as `StructurePosterior.save` does."""

        def write(draft: Path) -> None:
            for part, name in zip(self.values(), self.table["folder"], strict=True):
                part.write_own(draft / name, report)
                write_text(draft / name / "summary.json", json_text(part.summary))
            write_csv(draft / "classes.csv", self.classes)
            if report:
                write_text(draft / "report.html", self._page())

        stored = StoredLearning.of(self.job, self.run, self.clock, self.versions)
        saving_run(self, stored, Path(folder), result_files(self.job), overwrite, write)

    def part_in(self, folder: str) -> StructurePosterior:
        """The system that `save` writes to this subfolder."""
        return list(self.values())[folder_names(list(self)).index(folder)]

    def _page(self, fragment: bool = False) -> str:
        from irm.report.structure import joint_page

        shown = [self.headline, self._first.doubt_statement]
        warning = "" if self.converged else self.statement
        return joint_page(shown, warning, self.table, self.schema, self.classes, self.run, fragment)

    def _repr_html_(self) -> str:
        return self._page(fragment=True)

    def __repr__(self) -> str:
        table = self.table.drop(columns="folder").head(_SHOWN).to_string(index=False)
        more = f"... and {len(self) - _SHOWN} more" if len(self) > _SHOWN else ""
        lines = [self.headline, self.statement, self._first.doubt_statement, table, more]
        return "\n".join(filter(None, lines))

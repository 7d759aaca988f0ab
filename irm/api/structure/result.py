"""What `learn_structure` returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import pandas as pd

from irm.api.structure.queries import Queries
from irm.chains import Run
from irm.chains.archive import clear_checkpoint, set_aside
from irm.chains.clock import CpuClock
from irm.errors import InputError
from irm.output import export_text, json_text, saving, write_csv, write_text
from irm.remarks import remark
from irm.schemas.schema import Schema
from irm.structure.networks import bif
from irm.structure.posterior import export
from irm.structure.posterior.storage import DRAWS_FILE, StoredLearning, is_same_job, read_stored

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMAT = 1
RESULT_FILES = (
    *(DRAWS_FILE, "edges.csv", "graph.csv", "cpdag.csv", "ancestors.csv", "classes.csv"),
    *("edge_errors.csv", "powers.csv", "hidden.csv", "confounded.csv"),
    *("schema.toml", "network.dot", "network.bif", "bif_names.csv", "summary.json", "report.html"),
)


class Learned(Protocol):
    """The result of one system or of several."""

    @property
    def run(self) -> Run | None: ...
    @property
    def clock(self) -> CpuClock: ...
    @property
    def summary(self) -> dict[str, Any]: ...
    def to_schema(self) -> Schema: ...


def saving_run(
    result: Learned,
    stored: StoredLearning,
    folder: Path,
    names: Sequence[str],
    overwrite: bool,
    write: Callable[[Path], None],
) -> None:
    """The draws, the schema, the summary and what `write` adds, all or none."""
    archive, finished = stored.to_archive(), not stored.facts["interrupted"]

    def same_job(path: Path) -> bool:
        other = read_stored(path).job
        # Resuming changes the plan, and samples afresh under a likelihood that was replaced.
        settings = {k: v for k, v in other.settings.items() if k != "sampled_under"}
        return is_same_job(replace(other, plan=stored.job.plan, settings=settings), stored.job)

    if not finished and set_aside(folder, names, archive, same_job, overwrite):
        return
    with saving(folder, "learn", overwrite, finished) as draft:
        with result.clock.phase("write"):
            write(draft)
            write_text(draft / "schema.toml", result.to_schema().to_toml())
            archive.write(draft / DRAWS_FILE)
        write_text(draft / "summary.json", json_text(result.summary))
    clear_checkpoint(folder, archive, same_job)


@dataclass(frozen=True, eq=False, repr=False)
class StructurePosterior(Queries):
    """Made by `irm.learn_structure`, `irm.load` and `irm.resume`."""

    clock: CpuClock
    versions: dict[str, str]
    #: The result of all systems, if this one was learned together with others.
    joint: Learned | None = field(default=None, kw_only=True)

    @property
    def whole(self) -> Learned:
        return self if self.joint is None else self.joint

    def to_schema(self) -> Schema:
        """The given schema, if any, updated with all that was learned."""
        return super().to_schema() if self.joint is None else self.joint.to_schema()

    def to_dot(self, path: str | PathLike[str] | None = None, overwrite: bool = False) -> str:
        """The summary graph for Graphviz. It is also written to `path`, if one is given."""
        return export_text(export.to_dot(self.to_networkx()), path, overwrite)

    def to_bif(self, path: str | PathLike[str] | None = None, overwrite: bool = False) -> str:
        """The summary graph with fitted tables. It is also written to `path`, if one is given."""
        if self.problem.observations.continuous.any():
            raise InputError("BIF has no continuous variables.")
        return export_text(bif.to_bif(self.to_network()), path, overwrite)

    @property
    def bif_names(self) -> pd.DataFrame:
        """The variables and states whose names BIF cannot hold, with those that they get."""
        return bif.changed_names(self.problem.observations)

    def plot(self, kind: str = "network") -> "Figure":
        """One of network, matrix, schema and traces."""
        from irm.plots.structure import plot_structure

        return plot_structure(self, kind)

    @property
    def summary(self) -> dict[str, Any]:
        """What `summary.json` holds."""
        seconds = self.clock.seconds if self.run is None else self.clock.with_chains(self.run)
        verdict = {"converged": self.converged, "statement": self.statement}
        usual = {} if self.run is None else self.run.diagnostics.to_dict()
        return {
            "format": FORMAT,
            "input": self.problem.observations.description,
            "variables": self.problem.nodes,
            "rows": len((self.problem.observations.recorded or self.problem.observations).codes),
            "states": self.states,
            "settings": self.settings,
            "seed": self.seed,
            "edges": len(self.graph),
            "expected_edges": self.beliefs.edges.sum(),
            "classes": self.classes["class"].nunique(),
            "hidden": {
                "causes": self.hidden_causes.to_dict("records"),
                "count": self.hidden_count.tolist(),
                "statement": self.hidden_statement,
            },
            "doubt": self.doubt,
            "sample_size": self.problem.likelihood.sample_size(self.beliefs.shapes),
            "dispersion": self.problem.likelihood.dispersion,
            "preventive_share": self.preventive_share,
            "converged": self.converged,
            "diagnostics": usual | verdict | {"disputed_edges": self.beliefs.disputed},
            "largest_edge_error": self.beliefs.errors.max(),
            "moves": {} if self.run is None else self.run.acceptance,
            "versions": self.versions,
            "cpu_seconds": seconds,
        }

    def save(
        self, folder: str | PathLike[str], report: bool = True, overwrite: bool = False
    ) -> None:
        """Write the results. Only an unedited earlier one is replaced, unless `overwrite`."""
        stored = StoredLearning.of(self.job, self.whole.run, self.clock, self.versions)
        if self.joint is not None:
            stored = replace(stored, system=self.system)
        write = partial(self.write_own, report=report)
        saving_run(self, stored, Path(folder), RESULT_FILES, overwrite, write)

    def write_own(self, draft: Path, report: bool) -> None:
        """The files that each of several systems has too."""
        tables = "edges", "edge_errors", "graph", "cpdag", "ancestors", "classes"
        for name in (*tables, "hidden", "confounded"):
            write_csv(draft / f"{name}.csv", getattr(self, name))
        if self.powers is not None:
            write_csv(draft / "powers.csv", self.powers)
        write_text(draft / "network.dot", self.to_dot())
        if not self.problem.observations.continuous.any():
            self._write_bif(draft)
        if report:
            from irm.report.structure import structure_page

            write_text(draft / "report.html", structure_page(self))

    def _write_bif(self, draft: Path) -> None:
        try:
            write_text(draft / "network.bif", self.to_bif())
        except InputError as error:
            remark(f"No network.bif. {error}")
            return
        if len(changed := self.bif_names):
            write_csv(draft / "bif_names.csv", changed)

    def _repr_html_(self) -> str:
        from irm.report.structure import structure_page

        return structure_page(self, fragment=True)

"""What a followed experiment expects of any further test."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from irm.errors import InputError
from irm.following.trials import read_rows
from irm.relations.queries.unseen import admit_unseen
from irm.tables import read_table
from irm.tables.grid import clean, text_of

FORECASTS_FILE = "forecasts.csv"
_ENDS, _NUMBERS = ["source", "target"], {"tests": int, "probability": float, "bits": float}


@dataclass(frozen=True, eq=False)
class Forecasts:
    #: For each run and pair: tests, probability, bits. A blank stands for any untested object.
    table: pd.DataFrame
    directed: bool

    @staticmethod
    def are_in(folder: Path) -> bool:
        others = any((folder / name).exists() for name in ("fit.npz", "draws.npz"))
        return (folder / FORECASTS_FILE).is_file() and not others

    @classmethod
    def load(cls, folder: Path) -> "Forecasts":
        try:
            summary = json.loads((folder / "summary.json").read_bytes())
            table = read_table(folder / FORECASTS_FILE).frame.astype(_NUMBERS)
            return cls(table, summary["settings"]["directed"])
        except (OSError, KeyError, ValueError) as error:
            raise InputError(f"{folder} is not as `irm follow` wrote it: {error}") from error

    @property
    def by(self) -> list[str]:
        return list(self.table.columns[: -len(_NUMBERS) - len(_ENDS)])

    def best(self, tests: pd.DataFrame, top: int | None) -> pd.DataFrame:
        """The first of each run's tests."""
        runs = tests.groupby(self.by, sort=False) if self.by else tests
        return runs.head(top or len(tests)).reset_index(drop=True)

    def ranked(self, pairs: Any, new: Any = ()) -> pd.DataFrame:
        table = self.table
        runs = [run for _, run in table.groupby(self.by, sort=False)] if self.by else [table]
        if pairs is None:
            runs = [run[(run[_ENDS] != "").all(axis=1)] for run in runs]
            runs = [run[(run["tests"] == 0) | (run["bits"] > 1e-12)] for run in runs]
        else:
            rows = read_rows(pairs)
            known = pd.Index(pd.unique(_texts(table).ravel())).drop("")
            unseen = np.argwhere(known.get_indexer(rows.names.ravel()).reshape(-1, 2) < 0)
            places = {rows.names[row, end]: rows.table.where(row) for row, end in unseen[::-1]}
            admit_unseen(places, known, new, "the experiment")
            ends = rows.values_of(rows.ends).set_axis(_ENDS, axis=1)
            runs = [self._look_up(run, rows.names).assign(**ends) for run in runs]
            runs = [run.sort_values("bits", ascending=False, kind="stable") for run in runs]
        return pd.concat(runs, ignore_index=True).infer_objects()

    def _look_up(self, run: pd.DataFrame, pairs: np.ndarray) -> pd.DataFrame:
        texts = _texts(run).tolist()
        places = {(source, target): row for row, (source, target) in enumerate(texts)}
        if not self.directed:
            places |= {(target, source): row for (source, target), row in places.items()}
        known = {name for pair in texts for name in pair}
        keys = ((one * (one in known), other * (other in known)) for one, other in pairs)
        return run.iloc[[places[key] for key in keys]].reset_index(drop=True)


def _texts(table: pd.DataFrame) -> np.ndarray:
    return np.asarray(table[_ENDS].map(lambda node: clean(text_of(node))).to_numpy(object))

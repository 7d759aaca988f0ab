"""The one rule for replacing files.

Only the same command's own, unedited result is replaced, whole or not at all, unless
`overwrite` insists. An interrupted run never replaces a finished one.
"""

import os
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from irm.errors import InputError
from irm.output.drafts import cannot_replace, draft_in, move_in
from irm.output.ledger import LEDGER, LedgerEntry, digest, ledger_text, read_ledger
from irm.output.text import write_text
from irm.remarks import remark

Where = str | os.PathLike[str]
#: Where an interrupted run goes if its folder holds a finished one.
INTERRUPTED = "interrupted"
#: Every run writes the first. Later commands answer from the others.
_SUMMARY, _DRAWS = "summary.json", ("fit.npz", "draws.npz")


def check_free(
    folder: Where,
    command: str,
    names: Collection[str],
    overwrite: bool = False,
    inputs: Iterable[Where] = (),
) -> None:
    """Refuse before the work what `saving` would refuse after it.

    `names` are the files that the command may write, as in "edges.csv" or "A/edges.csv".
    `inputs` are the files that it reads, which its results must not replace.
    """
    folder = Path(folder)
    with draft_in(folder):
        ledger = read_ledger(folder)
        touched = {*names, *_files_of(ledger, command)}
        replaced = {(folder / name).resolve() for name in touched}
        for source in () if overwrite else map(Path, inputs):
            if os.path.isfile(source) and source.resolve() in replaced:
                raise InputError(f"The results would replace {source}. Choose another folder.")
        _check(folder, ledger, command, touched, overwrite)


def check_free_file(path: Where, command: str, overwrite: bool = False) -> None:
    path = Path(path)
    with draft_in(path.parent):
        _check(path.parent, read_ledger(path.parent), command, [path.name], overwrite)


def holds_finished(folder: Where, names: Iterable[str]) -> bool:
    """Whether one of these files is there, and is more than an interrupted run's leavings."""
    folder = Path(folder)
    ledger = read_ledger(folder)
    return any(
        name not in ledger or ledger[name].finished or _is_edited(folder / name, ledger[name])
        for name in names
        if (folder / name).is_file()
    )


@contextmanager
def saving(
    folder: Where, command: str, overwrite: bool = False, finished: bool = True
) -> Iterator[Path]:
    """An empty folder, whose files and subfolders become `command`'s result in `folder`.

    Parts of its earlier result that the new one lacks are removed. Other files stay.
    """
    folder = Path(folder)
    with draft_in(folder) as draft:
        yield draft
        names = _written(draft)
        if finished or not holds_finished(folder, names):
            _commit(folder, draft, command, overwrite, finished, whole=True)
            return
        aside = folder / INTERRUPTED
        while holds_finished(aside, names):
            aside /= INTERRUPTED
        with saving(aside, command, finished=False) as other:
            shutil.copytree(draft, other, dirs_exist_ok=True)
        remark(f"The finished result in {folder} stays. This interrupted one is in {aside}.")


@contextmanager
def saving_file(path: Where, command: str, overwrite: bool = False) -> Iterator[Path]:
    """A path to write to, which takes the place of `path` if the rule allows it."""
    path = Path(path)
    with draft_in(path.parent) as draft:
        yield draft / path.name
        _commit(path.parent, draft, command, overwrite, finished=True, whole=False)


def export_text(text: str, path: Where | None, overwrite: bool = False) -> str:
    """The text, which is also written to `path`, if one is given, as by `irm export`."""
    if path is not None:
        with saving_file(path, "export", overwrite) as draft:
            write_text(draft, text)
    return text


def _written(draft: Path) -> list[str]:
    files = (path for path in draft.rglob("*") if path.is_file() and path.name != LEDGER)
    return sorted(path.relative_to(draft).as_posix() for path in files)


def _files_of(ledger: dict[str, LedgerEntry], command: str) -> set[str]:
    return {name for name, entry in ledger.items() if entry.command == command}


def _is_edited(path: Path, entry: LedgerEntry) -> bool:
    return entry.sha256 is not None and entry.sha256 != digest(path)


def _check(
    folder: Path,
    ledger: dict[str, LedgerEntry],
    command: str,
    names: Iterable[str],
    overwrite: bool,
) -> None:
    for name in sorted(names):
        path, entry = folder / name, ledger.get(name)
        blocked = [folder / part for part in Path(name).parents if (folder / part).is_file()]
        if blocked or path.is_dir():
            raise InputError(f"{[*blocked, path][0]} is in the way. Move it, or write elsewhere.")
        if not os.path.lexists(path):
            continue
        if os.access(path, os.W_OK):
            try:
                path.open("r+b").close()  # fails while Excel has it open
            except OSError as error:
                raise cannot_replace(path, error) from error
        if overwrite:
            continue
        if entry is None:
            fault = "is in the way, and irm has no record of writing it"
        elif entry.command != command:
            fault = f"is a result of `irm {entry.command}`, not of `irm {command}`"
        elif _is_edited(path, entry):
            fault = "has been edited since irm wrote it"
        else:
            continue
        raise InputError(
            f"{path} {fault}. Move it, write elsewhere, or replace it with --overwrite "
            "(in Python, overwrite=True)."
        )


def _commit(
    folder: Path, draft: Path, command: str, overwrite: bool, finished: bool, whole: bool
) -> None:
    ledger = read_ledger(folder)
    new = {name: LedgerEntry(command, digest(draft / name), finished) for name in _written(draft)}
    same = {n for n in new if (folder / n).is_file() and digest(folder / n) == new[n].sha256}
    removed = _files_of(ledger, command) - new.keys() if whole else set()
    if same and not whole:
        return  # the file holds this already, and stays whose it was
    _check(folder, ledger, command, new.keys() | removed, overwrite)
    ledgers = []
    for summary in (Path(name) for name in new if Path(name).name == _SUMMARY):
        removed |= _displaced(folder, summary.parent) - new.keys()
        if summary.parent.name and (inner := read_ledger(folder / summary.parent)):
            gone = {Path(name) for name in new.keys() | removed}
            inner = {n: entry for n, entry in inner.items() if summary.parent / n not in gone}
            ledgers.append((summary.parent / LEDGER).as_posix())
            write_text(draft / ledgers[-1], ledger_text(inner))
    doubtful = [name for name in (new.keys() | removed) - same if name in ledger]
    kept = {name: _keep(folder, draft, name) for name in doubtful if not ledger[name].sha256}
    entries = {name: entry for name, entry in (ledger | new).items() if name not in removed}
    write_text(draft / LEDGER, ledger_text(entries))
    move_in(draft, [*kept.values(), *new, *ledgers, LEDGER], sorted(removed))
    for name, other in kept.items():
        remark(f"Kept the earlier {name} as {folder / other}, in case it was edited.")


def _displaced(folder: Path, within: Path) -> set[str]:
    """The files of the run whose summary is being replaced, which would pass for the new run's.

    Its record is in its own folder or, if it was one of several systems, in the one above. Edited
    files stay, but its draws go even where the record is lost.
    """
    own = folder / within
    if not (own / _SUMMARY).exists():
        return set()
    stale = {name for name in _DRAWS if (own / name).is_file()}
    above = own.resolve().parent, f"{own.resolve().name}/"
    for keeper, prefix in ((own, ""), above):
        ledger = read_ledger(keeper)
        if summary := ledger.get(prefix + _SUMMARY):
            stale |= {
                name.removeprefix(prefix)
                for name in _files_of(ledger, summary.command)
                if name.startswith(prefix) and not _is_edited(keeper / name, ledger[name])
            }
    return {(within / name).as_posix() for name in stale}


def _keep(folder: Path, draft: Path, name: str) -> str:
    path = Path(name)
    others = (f"{path.stem}.earlier{number or ''}{path.suffix}" for number in count())
    other = next(other for other in others if not os.path.lexists(folder / other))
    shutil.copy2(folder / name, draft / other)
    return other

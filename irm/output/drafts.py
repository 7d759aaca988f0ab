"""Files are written in a draft beside their folder's others, and move in all together or not."""

import filecmp
import json
import os
import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from irm.errors import InputError

_PREFIX = ".irm-draft-"
#: In a draft while its files are moving in.
_JOURNAL = "journal.json"


@contextmanager
def draft_in(folder: Path) -> Iterator[Path]:
    """An empty folder to write in. The drafts of killed runs are cleared away first."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name in {path.name.removesuffix(".lock") for path in folder.glob(f"{_PREFIX}*")}:
            with suppress(OSError), _holding(folder / name):  # a live run holds its own
                pass
        with _holding(folder / f"{_PREFIX}{secrets.token_hex(6)}") as draft:
            (draft / "new").mkdir(parents=True)
            yield draft / "new"
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror or error}.") from error


@contextmanager
def _holding(draft: Path) -> Iterator[Path]:
    lock = draft.with_name(f"{draft.name}.lock")
    held = FileLock(lock)
    held.acquire(timeout=0)
    try:
        yield draft
    finally:
        try:
            _undo(draft)  # if this fails the draft stays, for it holds the earlier files
            shutil.rmtree(draft, ignore_errors=True)
        finally:
            held.release()
            with suppress(OSError):
                lock.unlink()


def move_in(new: Path, written: Sequence[str], removed: Sequence[str] = ()) -> None:
    """Change the folder. Should that fail or be killed part way, clearing the draft undoes it."""
    draft, folder = new.parent, new.parent.parent
    name = ""
    try:
        for name in (*written, *removed):
            if os.path.lexists(folder / name):
                _copy(folder / name, draft / "old" / name)
        for name in written:
            _copy(new / name, draft / "moving" / name)
        (new / _JOURNAL).write_text(json.dumps([*written, *removed]), encoding="utf-8")
        os.replace(new / _JOURNAL, draft / _JOURNAL)
        for name in removed:
            (folder / name).unlink(missing_ok=True)
        for name in written:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            os.replace(draft / "moving" / name, folder / name)
    except OSError as error:
        raise cannot_replace(folder / name, error) from error
    (draft / _JOURNAL).unlink()
    _drop_empty_folders(folder, removed)


def cannot_replace(path: Path, error: OSError) -> InputError:
    return InputError(
        f"Cannot replace {path}: {error.strerror or error}. If another program has it open, "
        "close it there. Nothing was changed."
    )


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy2(source, target, follow_symlinks=False)


def _undo(draft: Path) -> None:
    """A file that someone has changed since it moved in stays."""
    if not (draft / _JOURNAL).exists():
        return
    names = list(filter(is_inside, json.loads((draft / _JOURNAL).read_bytes())))
    for name in names:
        here, old, new = draft.parent / name, draft / "old" / name, draft / "new" / name
        moved = new.exists() and not (draft / "moving" / name).exists()
        if not here.exists() or (moved and filecmp.cmp(here, new, shallow=False)):
            if os.path.lexists(old):
                os.replace(old, here)
            else:
                here.unlink(missing_ok=True)
        new.unlink(missing_ok=True)
    _drop_empty_folders(draft.parent, names)


def is_inside(name: str) -> bool:
    """Folders travel between people, and so their lists of files are not trusted."""
    return not Path(name).anchor and ".." not in Path(name).parts


def _drop_empty_folders(folder: Path, names: Sequence[str]) -> None:
    for name in names:
        for parent in Path(name).parents[:-1]:
            with suppress(OSError):
                (folder / parent).rmdir()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write to, which takes the place of `path` if the block ends well.

    It asks no questions, and so is for checkpoints. Results go through `saving`.
    """
    with draft_in(path.parent) as draft:
        yield draft / path.name
        os.replace(draft / path.name, path)

"""A folder's record of which command wrote each file, and of what the file then held."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path

from irm.errors import InputError
from irm.output.drafts import is_inside

LEDGER = ".irm-files"
FORMAT = 2


@dataclass(frozen=True)
class LedgerEntry:
    command: str
    #: None where irm 0.1.0 wrote the file and someone may have edited it.
    sha256: str | None
    finished: bool = True


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def ledger_text(entries: dict[str, LedgerEntry]) -> str:
    files = {name: asdict(entries[name]) for name in sorted(entries)}
    return json.dumps({"format": FORMAT, "files": files}, indent=1) + "\n"


def read_ledger(folder: Path) -> dict[str, LedgerEntry]:
    """By path within the folder, for the files that are still there."""
    if not (folder / LEDGER).is_file():
        return {}
    text = (folder / LEDGER).read_text(encoding="utf-8", errors="replace")
    if not text.startswith("{"):
        return _from_format_1(folder, text.splitlines())
    try:
        stored = json.loads(text)
        newer = stored["format"] > FORMAT
        entries = {} if newer else {name: LedgerEntry(**e) for name, e in stored["files"].items()}
    except (ValueError, KeyError, TypeError, AttributeError):
        return {}  # every file then counts as the user's own
    if newer:
        raise InputError(f"{folder} was written by a newer irm. Upgrade, or use another folder.")
    return {name: entry for name, entry in entries.items() if _is_there(folder, name)}


def _is_there(folder: Path, name: str) -> bool:
    return is_inside(name) and (folder / name).is_file()


#: A file that only this command wrote, and the others that it wrote beside it.
_FORMAT_1 = (
    ("datasets", "data.graphml labels.csv"),
    ("schema sample", "nodes.csv edges.csv observations.csv"),
    (
        "infer",
        "history.csv facts.csv links.csv theories.csv parameters.csv predictions.csv "
        "summary.json report.html",
    ),
    (
        "learn",
        "graph.csv edges.csv classes.csv schema.toml network.dot network.bif "
        "summary.json report.html",
    ),
    ("fit", "fit.npz classes.csv links.csv self_links.csv schema.toml summary.json report.html"),
)


def _from_format_1(folder: Path, listed: list[str]) -> dict[str, LedgerEntry]:
    """It held only names, and was written after the files that it lists."""
    commands: dict[str, str] = {}
    for command, files in _FORMAT_1:
        if files.split()[0] in listed:
            commands |= {name: command for name in files.split() if name in listed}
    for record in sorted(folder.glob("*.json")):
        if record.is_file() and record.read_bytes().startswith(b'{\n  "kind": "finding"'):
            own = [n for n in listed if n.startswith((f"{record.stem}.", f"{record.stem}-"))]
            commands |= dict.fromkeys([record.name, *own], f"reproduce {record.stem}")
            commands["index.html"] = "reproduce"
    written = (folder / LEDGER).stat().st_mtime + 2

    def entry(name: str) -> LedgerEntry:
        doubtful = name == "schema.toml" or (folder / name).stat().st_mtime > written
        return LedgerEntry(commands[name], None if doubtful else digest(folder / name))

    return {name: entry(name) for name in commands if _is_there(folder, name)}

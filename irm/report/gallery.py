"""A folder of findings. Each item's NAME.json lets the index outlive the run that made it."""

import base64
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader

from irm.errors import InputError
from irm.output import (
    check_free,
    check_free_file,
    json_text,
    saving,
    saving_file,
    versions,
    write_csv,
    write_text,
)
from irm.plots.style import save_figure
from irm.report.finding import Finding
from irm.report.page import Section, render_page
from irm.version import __version__

FORMAT = 1
_HEADER = {"kind": "finding", "format": FORMAT}


def check_item(folder: Path, name: str, overwrite: bool) -> None:
    names = [f"{name}.{ending}" for ending in ("csv", "png", "pdf", "json")]
    check_free(folder, f"reproduce {name}", names, overwrite)
    check_free_file(folder / "index.html", "reproduce", overwrite)


def save_finding(
    folder: Path, name: str, finding: Finding, seconds: float, overwrite: bool
) -> None:
    tables = {f"{name}.csv": finding.table}
    tables |= {f"{name}-{key}.csv": table for key, table in finding.tables.items()}
    record = _HEADER | {
        "title": finding.title,
        "claims": [{"text": claim.text, "held": bool(claim.held)} for claim in finding.claims],
        "notes": list(finding.notes),
        "settings": dict(finding.settings),
        "versions": versions(),
        "seconds": round(seconds, 2),
        "tables": {
            file: json.loads(table.to_json(orient="split", index=False, double_precision=15))
            for file, table in tables.items()
        },
    }
    with saving(folder, f"reproduce {name}", overwrite) as draft:
        for file, table in tables.items():
            write_csv(draft / file, table)
        save_figure(finding.figure, draft / f"{name}.png")
        save_figure(finding.figure, draft / f"{name}.pdf", metadata={"CreationDate": None})
        write_text(draft / f"{name}.json", json_text(record))


def save_skipped(folder: Path, name: str, title: str, reason: str, overwrite: bool) -> None:
    """An earlier result under this name stays, marked as earlier."""
    path = folder / f"{name}.json"
    record = _read_record(path) or _HEADER | {"title": title}
    with saving_file(path, f"reproduce {name}", overwrite) as draft:
        write_text(draft, json_text(record | {"skipped": reason}))


def write_index(folder: Path, order: Callable[[list[str]], list[str]], overwrite: bool) -> None:
    records = {path.stem: _read_record(path) for path in folder.glob("*.json")}
    items = [
        _item(folder, name, record) for name in order(list(records)) if (record := records[name])
    ]
    environment = Environment(
        loader=PackageLoader("irm.report", "."), autoescape=True, trim_blocks=True
    )
    page = environment.get_template("gallery.html").render(items=items, version=__version__)
    with saving_file(folder / "index.html", "reproduce", overwrite) as draft:
        write_text(draft, page)


def _read_record(path: Path) -> dict[str, Any] | None:
    """None for a file that is not a finding: the folder may hold anything."""
    try:
        record = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None
    if not isinstance(record, dict) or record.get("kind") != "finding":
        return None
    if record.get("format") != FORMAT:
        raise InputError(f"{path} was written by a newer irm. Upgrade, or use another folder.")
    return record


def _item(folder: Path, name: str, record: dict[str, Any]) -> dict[str, Any]:
    picture = folder / f"{name}.png"
    sections = [
        Section(file, tables=[pd.DataFrame(table["data"], columns=table["columns"])])
        for file, table in record.get("tables", {}).items()
    ]
    return {"claims": [], **record} | {
        "name": name,
        "picture": base64.b64encode(picture.read_bytes()).decode() if picture.is_file() else "",
        "numbers": render_page("", sections, fragment=True),
    }

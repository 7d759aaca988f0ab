"""A folder of findings. Each item's NAME.json lets the index outlive the run that made it."""

import base64
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader

from irm.errors import InputError
from irm.output import csv_text, json_text, replacing_files, versions, write_text
from irm.plots.style import save_figure
from irm.report.finding import Finding
from irm.report.page import Section, render_page
from irm.version import __version__

FORMAT = 1
_HEADER = {"kind": "finding", "format": FORMAT}


def save_finding(folder: Path, name: str, finding: Finding, seconds: float) -> None:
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
    with replacing_files(folder) as draft:
        for file, table in tables.items():
            (draft / file).write_text(csv_text(table), encoding="utf-8", newline="")
        save_figure(finding.figure, draft / f"{name}.png")
        save_figure(finding.figure, draft / f"{name}.pdf", metadata={"CreationDate": None})
        (draft / f"{name}.json").write_text(json_text(record), encoding="utf-8")


def save_skipped(folder: Path, name: str, title: str, reason: str) -> None:
    """An earlier result under this name stays, marked as earlier."""
    path = folder / f"{name}.json"
    record = _read_record(path) or _HEADER | {"title": title}
    write_text(path, json_text(record | {"skipped": reason}))


def write_index(folder: Path, order: Callable[[list[str]], list[str]]) -> None:
    records = {path.stem: _read_record(path) for path in folder.glob("*.json")}
    items = [
        _item(folder, name, record) for name in order(list(records)) if (record := records[name])
    ]
    environment = Environment(
        loader=PackageLoader("irm.report", "."), autoescape=True, trim_blocks=True
    )
    page = environment.get_template("gallery.html").render(items=items, version=__version__)
    write_text(folder / "index.html", page)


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

"""One sheet of a workbook, as records."""

import io
import re
import zipfile
from typing import Any
from xml.etree import ElementTree

import numpy as np

from irm.errors import InputError
from irm.tables.delimited import Records
from irm.tables.files import parsed_as
from irm.tables.grid import text_of, vocabulary

MAX_UNPACKED_BYTES = 2**30
_FORMULA = re.compile(rb"<c\b([^<>]*)>\s*<f\b[^<>]*(?:/>|>[^<]*</f>)\s*(?:<v>([^<]*))?")


def sheet_records(content: bytes, name: str, sheet: str | None) -> Records:
    """The named sheet, or else the only visible one that holds a table."""
    from python_calamine import SheetVisibleEnum, load_workbook

    with parsed_as("a workbook", name):
        if content.startswith(b"PK"):
            parts = zipfile.ZipFile(io.BytesIO(content)).infolist()
            if not any(part.filename.startswith(("xl/", "content.xml")) for part in parts):
                raise InputError(f"{name} is a zip archive, and no workbook. Unpack its table.")
            if sum(part.file_size for part in parts) > MAX_UNPACKED_BYTES:
                raise InputError(f"{name} unpacks to more than the limit of 1 GiB. Save it as CSV.")
        book = load_workbook(io.BytesIO(content))
        names = [e.name for e in book.sheets_metadata if e.visible == SheetVisibleEnum.Visible]
        if sheet is not None:
            names = [page for page in book.sheet_names if page.casefold() == sheet.casefold()]
        if not names:
            raise InputError(f"{name} has no sheet {sheet!r}, only {', '.join(book.sheet_names)}.")
        merges = b"opendocument" not in content[:100]  # calamine does not find OpenDocument's
        pages = [book.get_sheet_by_name(page, load_merged_cells=merges) for page in names]
    filled = [page for page in pages if page.start is not None]
    tables = [page for page in filled if page.width > 1] or filled
    if not tables:
        raise InputError(f"{name} is empty.")
    if len(tables) > 1:
        raise InputError(
            f"{name} has tables on several sheets: {', '.join(page.name for page in tables)}. "
            f"Name one, as in '{name}#{tables[0].name}'."
        )
    _check_formulas(content, name, tables[0].name)
    rows = tables[0].to_python()
    if merges:
        _fill_merged(rows, tables[0].merged_cell_ranges, tables[0].start)
    codes, texts = vocabulary(text_of(cell) for row in rows for cell in row)
    first_line = (tables[0].start or (0, 0))[0] + 1
    widths = np.array([len(row) for row in rows], np.int32)
    return Records(codes, list(texts), widths, np.arange(len(rows), dtype=np.int32) + first_line)


def _fill_merged(rows: list[list[Any]], ranges: Any, start: Any) -> None:
    """A merged cell stands in each row and column that it spans, but a title stays a title."""
    counts = [sum(cell != "" for cell in row) for row in rows] if ranges else []
    for corners in ranges:
        (top, left), (bottom, right) = np.array(corners) - start
        if not (0 <= top < len(rows) and 0 <= left < len(rows[0])):
            continue
        for row in range(top, min(bottom + 1, len(rows))):
            if counts[row] > (row == top):
                rows[row][left : right + 1] = [rows[top][left]] * len(rows[row][left : right + 1])


def _check_formulas(content: bytes, name: str, sheet: str) -> None:
    """A program that writes formulas leaves their values out, or puts 0 for each."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
        book = archive.read("xl/workbook.xml")
        sheets = ElementTree.fromstring(book).iterfind(".//{*}sheet")
        entry = next(each.attrib for each in sheets if each.get("name") == sheet)
        link = next(value for key, value in entry.items() if key.endswith("}id"))
        parts = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        target = next(part.attrib["Target"] for part in parts if part.get("Id") == link)
        cells = _FORMULA.findall(archive.read("xl/" + target.removeprefix("/xl/")))
    except (KeyError, StopIteration, zipfile.BadZipFile, ElementTree.ParseError):
        return  # another kind of workbook
    stale = b'fullCalcOnLoad="1"' in book and all(value == b"0" for _, value in cells)
    for attributes, value in cells:
        if stale or not (value or b't="str"' in attributes):
            place = re.search(r'\br="(\w+)"', attributes.decode())
            raise InputError(
                f"{name}: the formula{f' in {place[1]}' if place else ''} has no saved value. "
                "Open the workbook in Excel or LibreOffice, let it calculate, and save it again."
            )

"""One sheet of a workbook, as records."""

import io
import zipfile

import numpy as np

from irm.errors import InputError
from irm.tables.delimited import Records
from irm.tables.grid import text_of, vocabulary

MAX_UNPACKED_BYTES = 2**30


def sheet_records(content: bytes, name: str, sheet: str | None) -> Records:
    """The named sheet, or else the only visible one that holds a table."""
    from python_calamine import CalamineError, SheetVisibleEnum, load_workbook

    try:
        if content.startswith(b"PK"):
            parts = zipfile.ZipFile(io.BytesIO(content)).infolist()
            if sum(part.file_size for part in parts) > MAX_UNPACKED_BYTES:
                raise InputError(f"{name} unpacks to more than the limit of 1 GiB. Save it as CSV.")
        book = load_workbook(io.BytesIO(content))
        names = [
            entry.name
            for entry in book.sheets_metadata
            if (
                entry.visible == SheetVisibleEnum.Visible
                if sheet is None
                else entry.name.casefold() == sheet.casefold()
            )
        ]
        if not names:
            raise InputError(f"{name} has no sheet {sheet!r}, only {', '.join(book.sheet_names)}.")
        pages = [book.get_sheet_by_name(page, load_merged_cells=False) for page in names]
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"{name} cannot be opened as a workbook: {error}.") from error
    filled = [page for page in pages if page.start is not None]
    tables = [page for page in filled if page.width > 1] or filled
    if not tables:
        raise InputError(f"{name} is empty.")
    if len(tables) > 1:
        raise InputError(
            f"{name} has tables on several sheets: {', '.join(page.name for page in tables)}. "
            f"Name one, as in '{name}#{tables[0].name}'."
        )
    rows = tables[0].to_python()
    codes, texts = vocabulary(text_of(cell) for row in rows for cell in row)
    first_line = (tables[0].start or (0, 0))[0] + 1
    widths = np.array([len(row) for row in rows], np.int32)
    return Records(codes, list(texts), widths, np.arange(len(rows), dtype=np.int32) + first_line)

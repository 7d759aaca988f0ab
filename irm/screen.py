"""Keeping what a result shows at a prompt to one screen."""

import textwrap

_ROWS, _COLUMNS = 30, 100
#: So many rows of the end are kept, since a verdict often stands there.
_LAST_ROWS = 5


class ShortRepr:
    """`repr` is the subclass's `str`, without the middle if that is longer than a screen."""

    def __str__(self) -> str:
        raise NotImplementedError

    def __repr__(self) -> str:
        text = str(self)
        rows = [
            row
            for line in text.splitlines()
            for row in (textwrap.wrap(line, _COLUMNS) if len(line) > _COLUMNS else [line])
        ]
        if len(rows) <= _ROWS:
            return text
        gap = f"... {len(rows) - _ROWS + 1:,} more lines, which print() shows ..."
        return "\n".join([*rows[: _ROWS - _LAST_ROWS - 1], gap, *rows[-_LAST_ROWS:]])

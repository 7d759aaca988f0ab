"""Writing results so that text stays text and nothing is lost.

A command calls `check_free` before its work and writes inside `saving`, under its own name.
For a single file, the pair is `check_free_file` and `saving_file`.
"""

from irm.output.drafts import replacing
from irm.output.overwriting import (
    check_free,
    check_free_file,
    export_text,
    holds_finished,
    saving,
    saving_file,
)
from irm.output.text import (
    csv_text,
    guard_formula,
    json_text,
    unguard_formula,
    versions,
    write_csv,
    write_csv_parts,
    write_text,
)

__all__ = [
    "check_free",
    "check_free_file",
    "csv_text",
    "export_text",
    "guard_formula",
    "holds_finished",
    "json_text",
    "replacing",
    "saving",
    "saving_file",
    "unguard_formula",
    "versions",
    "write_csv",
    "write_csv_parts",
    "write_text",
]

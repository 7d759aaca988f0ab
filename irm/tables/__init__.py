"""The one place where a text, spreadsheet or gzip table becomes cells."""

from irm.tables.table import Table, read_table

__all__ = ["Table", "read_table"]

"""The conjugate families of a block's cells: one module each, all listed in `table.py`."""

"""Remarks to the user. They go to stderr, so that stdout holds only results."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm


class _AboveProgressBar(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tqdm.write(record.getMessage(), file=sys.stderr)


_logger = logging.getLogger("irm")
_logger.addHandler(_AboveProgressBar())
_logger.propagate = False
if _logger.level == logging.NOTSET:
    _logger.setLevel(logging.INFO)


def remark(text: str) -> None:
    """Say one line. `logging.getLogger("irm").setLevel("WARNING")` silences remarks and bars."""
    if text:
        _logger.info(text)


@contextmanager
def quietly() -> Iterator[None]:
    """For work that is only repeated, and whose remarks were made the first time."""
    level = _logger.level
    _logger.setLevel(logging.WARNING)
    try:
        yield
    finally:
        _logger.setLevel(level)


def is_quiet() -> bool:
    return not _logger.isEnabledFor(logging.INFO)

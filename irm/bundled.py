"""Where the bundled `schemas`, `datasets` and `experiments` folders are."""

from pathlib import Path
from typing import Literal


def bundled(folder: Literal["schemas", "datasets", "experiments"]) -> Path:
    """A wheel holds them under `irm/_data`; a checkout holds them beside the package."""
    package = Path(__file__).parent
    installed = package / "_data" / folder
    return installed if installed.is_dir() else package.parent / folder

"""irm resume"""

from pathlib import Path
from typing import Any

import click

from irm.cli import fitting, options


@click.command("resume")
@fitting.folder
@options.length
@options.workers
@fitting.checkpoints
@options.report
def command(folder: Path, no_report: bool, **chosen: Any) -> None:
    """Go on with the fit in FOLDER, whether it was finished, interrupted or killed.

    --draws and --max-sweeps count from where it stands.
    """
    from irm.api.fitting import resume

    fitting.save_and_show(resume(folder, **chosen), folder, not no_report)

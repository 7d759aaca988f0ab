"""irm resume"""

from pathlib import Path
from typing import Any

import click

from irm.cli import fit_options, options


@click.command("resume")
@fit_options.folder
@options.length
@options.workers
@fit_options.checkpoints
@options.report
@options.overwrite
def command(folder: Path, no_report: bool, overwrite: bool, **chosen: Any) -> None:
    """Go on with the fit in FOLDER, whether it was finished, interrupted or killed.

    --draws and --max-sweeps count from where it stands.
    """
    from irm.api.blockmodel.result import RESULT_FILES
    from irm.api.blockmodel.run import resume
    from irm.output import check_free

    if folder.exists():
        check_free(folder, "fit", RESULT_FILES, overwrite)
    fit_options.save_and_show(resume(folder, **chosen), folder, not no_report, overwrite)

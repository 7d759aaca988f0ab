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
    """Go on with the fit or learned network in FOLDER: finished, interrupted or killed.

    --draws and --max-sweeps count from where it stands.
    """
    from irm.api.saved import is_learned, resume
    from irm.output import check_free

    if learned := is_learned(folder, resuming=True):
        from irm.api.structure.saved import files_to_resume

        names = files_to_resume(folder)
    else:
        from irm.api.blockmodel.files import RESULT_FILES

        names = RESULT_FILES
    if folder.exists():
        check_free(folder, "learn" if learned else "fit", names, overwrite)
    fit_options.save_and_show(resume(folder, **chosen), folder, not no_report, overwrite)

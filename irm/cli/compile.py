"""irm compile"""

import click


@click.command("compile")
@click.option("--jobs", type=click.IntRange(min=1), help="Processes [one per core].")
def command(jobs: int | None) -> None:
    """Compile every sampler now, so that no later run waits for it.

    It also deletes what was compiled for copies of irm that have been changed or removed.
    """
    from irm.api.compiling import compile_all
    from irm.compiled.cache import cache_folder, cache_root, prune
    from irm.errors import InputError
    from irm.rehearsals import FAMILIES
    from irm.remarks import remark

    if cache_folder(__name__) is None:
        raise InputError(f"Cannot write to {cache_root()}. Set NUMBA_CACHE_DIR to another folder.")
    if deleted := prune():
        remark(f"Deleted {deleted} outdated folder{'s' * (deleted > 1)} of the cache.")
    remark("Compiling every sampler. This takes a minute or two the first time.")
    compile_all(FAMILIES, jobs)
    click.echo(f"Every sampler is compiled, in {cache_root()}.")

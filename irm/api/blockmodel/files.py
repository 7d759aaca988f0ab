"""The files of a fit's folder."""

from collections.abc import Collection
from pathlib import Path

from irm.blockmodel.posterior.tree.pooling import stored_names
from irm.blockmodel.posterior.tree.posterior import TreePosterior
from irm.blockmodel.posterior.views import ViewPosterior
from irm.errors import InputError
from irm.output import write_csv, write_csv_parts, write_text
from irm.relations.listing import some
from irm.schemas.from_fit import schema_of, schema_relations

FIT_FILE = "fit.npz"
RESULT_FILES = (
    *(FIT_FILE, "classes.csv", "levels.csv", "links.csv", "self_links.csv"),
    *("views.csv", "view_classes.csv", "attributes.csv"),
    *("schema.toml", "summary.json", "report.html"),
)


def check_names_stay(folder: Path, known: Collection[str] = ()) -> None:
    """Classes' names are the user's work. Only a fit that knows them may replace them."""
    if lost := [name for name in stored_names(folder / FIT_FILE) if name not in known]:
        raise InputError(
            f"The fit in {folder} has names for its classes ({some(lost)}), which would be lost. "
            "Write elsewhere, or replace it with --overwrite (in Python, overwrite=True)."
        )


def write_tables(folder: Path, fit: TreePosterior, every: ViewPosterior | None) -> None:
    """And the schema, if some relation can have one."""
    write_csv(folder / "classes.csv", fit.classes_by_name)
    write_csv_parts(folder / "levels.csv", fit.level_tables(fit.data.domains))
    write_csv(folder / "links.csv", fit.links)
    if len(fit.self_links):
        write_csv(folder / "self_links.csv", fit.self_links)
    for name, table in every.tables.items() if every else ():
        write_csv(folder / f"{name}.csv", table)
    if schema_relations(fit.data):
        write_text(folder / "schema.toml", schema_of(fit, None, "learned").to_toml())

"""The tables of statistics programs, each through one library, as a DataFrame.

Value labels become categories, and declared missing codes become blanks.
"""

import io
import warnings
from collections.abc import Callable
from html import unescape

import pandas as pd

from irm.errors import InputError
from irm.tables.encoding import as_utf8
from irm.tables.files import parsed_as, split_part, suffix_of
from irm.tables.grid import check_cells


def _stata(content: bytes, name: str, part: str | None) -> pd.DataFrame:
    labelled = pd.read_stata(io.BytesIO(content), order_categoricals=False)
    return _with_labels(pd.read_stata(io.BytesIO(content), convert_categoricals=False), labelled)


def _spss(content: bytes, name: str, part: str | None) -> pd.DataFrame:
    import pyreadstat

    codes, about = pyreadstat.read_sav(io.BytesIO(content))
    labelled = {}
    for column, labels in about.variable_value_labels.items():
        states = dict.fromkeys(labels.get(c, c) for c in sorted(codes[column].dropna().unique()))
        ordered = about.variable_measure[column] == "ordinal"
        labelled[column] = pd.Categorical(codes[column].replace(labels), [*states], ordered)
    return _with_labels(codes, pd.DataFrame(labelled))


def _with_labels(codes: pd.DataFrame, labelled: pd.DataFrame) -> pd.DataFrame:
    """A scale with labels at its ends alone keeps its numbers."""
    for title, column in labelled.select_dtypes("category").items():
        if all(isinstance(state, str) for state in column.cat.categories):
            codes[title] = column
    return codes


def _r(content: bytes, name: str, part: str | None) -> pd.DataFrame:
    import rdata

    found = rdata.conversion.convert(rdata.parser.parse_data(content, extension=_ending(name)))
    tables = {
        str(key): own.to_pandas() if hasattr(own, "to_pandas") else own  # a matrix with names
        for key, own in (found if isinstance(found, dict) else {"": found}).items()
        if getattr(own, "ndim", 0) == 2
    }
    chosen = [key for key in tables if part in (None, key)]
    if not tables:
        raise InputError(f"{name} holds no data frame or matrix.")
    if len(chosen) != 1:
        raise InputError(
            f"{name} holds the tables {', '.join(tables)}. Name one, as in "
            f"'{name.removesuffix(f'#{part}')}#{next(iter(tables))}'."
        )
    return pd.DataFrame(tables[chosen[0]]).rename_axis(index=None, columns=None)


def _parquet(content: bytes, name: str, part: str | None) -> pd.DataFrame:
    from pyarrow import parquet

    file = parquet.ParquetFile(io.BytesIO(content))
    check_cells(name, file.metadata.num_rows * file.metadata.num_columns)
    return file.read().to_pandas()


def _arff(content: bytes, name: str, part: str | None) -> pd.DataFrame:
    from scipy.io import arff

    # SciPy holds states as ASCII.
    text = as_utf8(content, name).decode().encode("ascii", "xmlcharrefreplace").decode()
    rows, about = arff.loadarff(io.StringIO(text))
    frame = pd.DataFrame(rows)
    for column in about:
        if about[column][0] == "nominal":
            states = pd.CategoricalDtype(about[column][1])
            cells = frame[column].str.decode("ascii")
            frame[column] = cells.mask(cells == "?").astype(states).cat.rename_categories(unescape)
    return frame.rename(columns=unescape)


_Reader = Callable[[bytes, str, str | None], pd.DataFrame]
#: Each format's name, reader, endings, and the bytes that it may open with.
_FORMATS: tuple[tuple[str, _Reader, tuple[str, ...], tuple[bytes, ...]], ...] = (
    ("Stata", _stata, (".dta",), (b"<stata_dta>",)),
    ("SPSS", _spss, (".sav", ".zsav"), (b"$FL2", b"$FL3")),
    ("R", _r, (".rds", ".rda", ".rdata"), (b"RDX2\n", b"RDX3\n")),
    ("Parquet", _parquet, (".parquet",), (b"PAR1\x15",)),
    ("ARFF", _arff, (".arff",), (b"@relation ", b"@RELATION ")),
)
ENDINGS = tuple(ending for _, _, endings, _ in _FORMATS for ending in endings)


def _ending(name: str) -> str:
    return suffix_of(split_part(name)[0])


def statistical_frame(content: bytes, name: str, part: str | None) -> pd.DataFrame | None:
    """None for a file of another kind."""
    for kind, read, endings, openings in _FORMATS:
        if _ending(name) not in endings and not content.startswith(openings):
            continue
        with parsed_as(f"a file of {kind}", name), warnings.catch_warnings(action="ignore"):
            try:
                return read(content, name, part)
            except ImportError as error:
                raise InputError(
                    f"{name} is a file of {kind}. To read it: pip install 'irm[formats]'"
                ) from error
    return None

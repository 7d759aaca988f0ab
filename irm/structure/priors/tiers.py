"""Reading tiers: a table of variables and their tiers, or Tetrad's knowledge file."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from irm.errors import InputError
from irm.relations.queries.labels import read_labels
from irm.remarks import remark
from irm.tables import read_table
from irm.tables.files import read_text, split_part, suffix_of
from irm.tables.statistical import ENDINGS

MAX_BYTES = 1 << 24
_SPREADSHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", *ENDINGS)
_SECTIONS = "addtemporal|tierstructure|forbiddengroup|requiredgroup|forbiddirect|requiredirect"
_HEADING = re.compile(rf"\s*(/knowledge|{_SECTIONS})\b(.*)", re.IGNORECASE)
_TIER = re.compile(r"(\d+)([*-]*)(?:[\s,]+(.*))?")


@dataclass(frozen=True)
class Statement:
    """Every edge from one of the sources to one of the targets is required, or is forbidden."""

    where: str
    sources: list[str]
    targets: list[str]
    required: bool = False
    #: It follows from an order, and so in a time series it holds only within a step.
    ordering: bool = False
    #: It is from a knowledge file, in which what is required overrules what is forbidden, and
    #: names that are not variables are passed over.
    tetrad: bool = False


@dataclass
class _Tier:
    where: str
    names: list[str]
    #: Tetrad's: * forbids edges within the tier, and - those that skip the next one.
    marks: str = ""


def read_tiers(source: Any, variables: Collection[str]) -> list[Statement]:
    """From a file, a DataFrame, a mapping from variables to tiers, or a list of lists of names."""
    if isinstance(source, str | PathLike):
        path = split_part(source)[0]
        if suffix_of(path) not in _SPREADSHEETS:
            lines = list(_lines(path))
            if any(_HEADING.match(text) for _, text in lines):
                return [replace(said, tetrad=True) for said in _knowledge(lines)]
    elif isinstance(source, list | tuple):
        named = [[tier] if isinstance(tier, str) else list(map(str, tier)) for tier in source]
        return _ordering({number: _Tier("tiers", names) for number, names in enumerate(named)})
    elif not isinstance(source, Mapping | pd.Series | pd.DataFrame):
        raise InputError("Tiers are a file, a DataFrame, a mapping or a list of lists of names.")
    return _ordering(_table(source, variables))


def _table(source: Any, variables: Collection[str]) -> dict[Any, _Tier]:
    where = str(source) if isinstance(source, str | PathLike) else "tiers"
    titled = not isinstance(source, Mapping | pd.Series) and read_table(source).find("tier")
    tiers: dict[Any, _Tier] = {}
    words, labels = set(), read_labels(source, "tier" if titled else None, variables)
    if labels.empty:
        raise InputError(f"{where} gives no variable a tier.")
    for name, label in labels.items():
        found = re.fullmatch(r"(\D*?)(-?\d+(?:[.,]\d+)?)", label)
        words.add(found and found[1].strip().casefold())
        if not found or len(words) > 1:
            raise InputError(
                f"{where}: the tier of {name!r} is {label!r}"
                + (f", but the first is {labels.iloc[0]!r}" if found else "")
                + ". Number the tiers, earliest first."
            )
        number = float(found[2].replace(",", "."))
        if found[1]:  # the dash in "wave-2" is no sign
            number = abs(number)
        tiers.setdefault(number, _Tier(where, [])).names.append(str(name))
    remark(f"Read {where}: {len(tiers)} tiers, for {len(labels)} of {len(variables)} variables.")
    return tiers


def _ordering(tiers: Mapping[Any, _Tier]) -> list[Statement]:
    seen: set[str] = set()
    for tier in tiers.values():
        if twice := seen.intersection(tier.names):
            raise InputError(f"{tier.where}: {min(twice)!r} is in two tiers.")
        seen.update(tier.names)
    # These forbid nothing, but have a mistaken name reported at its own line.
    statements = [Statement(tier.where, tier.names, []) for tier in tiers.values()]
    for number, tier in tiers.items():
        barred = [
            name
            for later, other in tiers.items()
            if later < number
            or (later == number and "*" in tier.marks)
            or (later > number + 1 and "-" in tier.marks)
            for name in other.names
        ]
        statements.append(Statement(tier.where, tier.names, barred, ordering=True))
    return statements


def _lines(path: Path) -> Iterator[tuple[str, str]]:
    for number, line in enumerate(read_text(path, MAX_BYTES).split("\n"), 1):
        if line.strip() and not line.lstrip().startswith(("//", "#")):
            yield f"{path}, line {number}", line.strip()


def _knowledge(lines: Iterable[tuple[str, str]]) -> list[Statement]:
    sections: list[tuple[str, list[tuple[str, str]]]] = []
    commas = False
    for where, text in lines:
        if heading := _HEADING.match(text):
            if heading[1].startswith("/"):
                commas = "comma" in heading[2].lower()
            else:
                sections.append((heading[1].lower(), []))
        elif sections:
            sections[-1][1].append((where, text))
        else:
            raise InputError(f"{where}: expected a section, such as addtemporal or forbiddirect.")

    def names(text: str) -> list[str]:
        bare = r'[^,"\s][^,]*' if commas else r'[^,"\s]+'
        return [name.strip().strip('"') for name in re.findall(f'"[^"]*"|{bare}', text)]

    orders: dict[int, dict[int, _Tier]] = {}
    statements = []
    for place, (section, body) in enumerate(sections, 1):
        required = section.startswith("require")
        if section.endswith("group"):
            if len(body) % 2:
                raise InputError(f"{body[-1][0]}: a group is a line of causes and one of effects.")
            for (where, causes), (_, effects) in zip(body[::2], body[1::2], strict=True):
                statements.append(Statement(where, names(causes), names(effects), required))
        elif section.endswith("direct"):
            for where, text in body:
                if len(ends := names(text)) != 2:
                    raise InputError(f"{where}: under {section}, a line is a cause and an effect.")
                statements.append(Statement(where, ends[:1], ends[1:], required))
        else:
            tiers = orders.setdefault(0 if section == "addtemporal" else place, {})
            for where, text in body:
                if not (line := _TIER.fullmatch(text)):
                    raise InputError(f"{where}: a tier is its number, and then its variables.")
                tier = tiers.setdefault(int(line[1]), _Tier(where, []))
                tier.names += names(line[3] or "")
                tier.marks += line[2]
    return [*(one for tiers in orders.values() for one in _ordering(tiers)), *statements]

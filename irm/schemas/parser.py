"""Reading a schema file. Every mistake is named by its key."""

import difflib
import math
import tomllib
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from irm.arrays import Bytes, Floats
from irm.bundled import bundled
from irm.errors import InputError
from irm.relations.listing import some
from irm.schemas.model import (
    DOUBT,
    MAX_CLASSES,
    NECESSARY,
    POSSIBLE,
    SIGNS,
    STATUS_NAMES,
    ArcMechanism,
    ClassGraph,
    Counts,
    NodeClass,
    Rate,
)
from irm.schemas.writing import FORMAT
from irm.tables.files import read_toml

MAX_BYTES = 1 << 30
MAX_WEIGHT = 10_000
#: Relations times pairs of classes.
MAX_BLOCKS = 100_000_000
_ARC_KEYS = "source, target, relation, status, probability, sign, strength, strength_weight"


def built_in_schemas() -> dict[str, Path]:
    paths = sorted(bundled("schemas").glob("*.toml"), key=lambda path: path.stem.casefold())
    return {path.stem: path for path in paths if read_toml(path, MAX_BYTES).get("kind") == "schema"}


def find_schema(source: str | Path) -> Path:
    """A file if there is one, the schema in a result folder, or a built-in schema."""
    path = Path(source).expanduser()
    for candidate in (path, path / "schema.toml"):
        if candidate.is_file():
            return candidate
    known = built_in_schemas()
    for name, built_in in known.items():
        if name.casefold() == str(source).casefold():
            return built_in
    raise InputError(f"{source}: no such schema file. The built-in ones are {', '.join(known)}.")


def read_schema(source: str | Path) -> ClassGraph:
    path = find_schema(source)
    content = read_toml(path, MAX_BYTES)
    try:
        return _schema(content, path.stem)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def parse_schema(text: str) -> ClassGraph:
    return _schema(tomllib.loads(text), "schema")


class _TomlTable:
    """One TOML table, whose values are checked as they are taken."""

    def __init__(self, content: Any, where: str, keys: str | Collection[str]) -> None:
        known = keys.split(", ") if isinstance(keys, str) else keys
        keys = keys if isinstance(keys, str) else some(keys, 10)
        if not isinstance(content, dict):
            raise InputError(f"{where} must be a table with the keys {keys}.")
        self.content, self.where = content, f"{where}: " if where else ""
        for key in content.keys() - known:
            close = difflib.get_close_matches(key.lower(), known, 1)
            hint = f"Did you mean {close[0]}?" if close else f"The keys are {keys}."
            raise InputError(f"{self.where}unknown key {key!r}. {hint}")

    def fault(self, key: str, wanted: str) -> InputError:
        found = f"not {self.content[key]!r:.60}" if key in self.content else "and is missing"
        return InputError(f"{self.where}{key} must be {wanted}, {found}.")

    def take(self, key: str, kinds: tuple[type, ...], wanted: str, default: Any = None) -> Any:
        value = self.content.get(key, default)
        if type(value) not in kinds:
            raise self.fault(key, wanted)
        return value

    def text(self, key: str, default: str | None = None) -> str:
        return str(self.take(key, (str, int), "text", default))

    def above(self, key: str, low: float, default: float | None = None) -> float:
        value = self.take(key, (int, float), f"a number above {low}", default)
        if not low < value < math.inf:
            raise self.fault(key, f"a number above {low}")
        return float(value)

    def probability(self, key: str, default: float) -> float:
        value = self.take(key, (int, float), "a number from 0 to 1", default)
        if not 0 <= value <= 1:
            raise self.fault(key, "a number from 0 to 1")
        return float(value)

    def rate(self, key: str) -> Rate | None:
        weight = f"{key}_weight"
        if key not in self.content:
            if weight in self.content:
                raise InputError(f"{self.where}{weight} needs {key}.")
            return None
        usual = Rate.about(self.probability(key, 0))
        if not 1 <= self.above(weight, 0, usual.weight) <= MAX_WEIGHT:
            raise self.fault(weight, f"a number from 1 to {MAX_WEIGHT:,}")
        return Rate(usual.mean, self.above(weight, 0, usual.weight))

    def numbers(self, key: str, shape: tuple[int, ...], high: float = 1e300) -> Floats:
        wanted = f"{' by '.join(map(str, shape))} numbers"
        wanted += " from 0 to 1" if high == 1 else ", none negative"
        try:
            array = np.array(self.content.get(key), dtype=np.float64)
        except (TypeError, ValueError):
            raise self.fault(key, wanted) from None
        if array.shape != shape or not ((array >= 0) & (array <= high)).all():
            raise self.fault(key, wanted)
        return array


def _schema(content: dict[str, Any], stem: str) -> ClassGraph:
    if str(content.get("kind", "schema")).lower() != "schema":
        raise InputError(f'kind is {content["kind"]!r}; a graph schema has kind = "schema".')
    version = content.get("format", FORMAT)
    if type(version) is int and version > FORMAT:
        raise InputError(f"format {version} is newer than this irm reads ({FORMAT}). Update irm.")
    top = _TomlTable(
        content, "", "kind, format, name, description, directed, relations, classes, arcs, learned"
    )
    top.take("format", (int,), "a whole number", FORMAT)
    tables = top.take("classes", (list,), "a list of [[classes]] tables")
    if not 1 <= len(tables) <= MAX_CLASSES:
        raise InputError(f"a schema has from 1 to {MAX_CLASSES:,} classes, not {len(tables):,}.")
    classes = tuple(_class(table, number) for number, table in enumerate(tables, 1))
    _check_unique(classes)
    directed = top.take("directed", (bool,), "true or false", True)
    arcs = [
        _TomlTable(arc, f"arcs, entry {number}", _ARC_KEYS)
        for number, arc in enumerate(top.take("arcs", (list,), "a list of tables", []), 1)
    ]
    relations = _relations(top, arcs, directed)
    if len(relations) * len(classes) ** 2 > MAX_BLOCKS:
        raise InputError(f"relations times pairs of classes may be at most {MAX_BLOCKS:,}.")
    loops = [_self_links(table, number, relations) for number, table in enumerate(tables, 1)]
    learned, layers = _learned(top, relations, len(classes)), {}
    name, description = top.text("name", stem), top.text("description", "")
    by_relation = defaultdict(list)
    for arc in arcs:  # one that names no relation holds for all
        by_relation[arc.text("relation", "")].append(arc)
    for relation, runs_one_way in (relations or {"": directed}).items():
        own = (by_relation[""] if relations else []) + by_relation[relation]
        status, probability, mechanisms = _arcs(own, [k.name for k in classes], runs_one_way)
        layers[relation] = ClassGraph(
            name,
            tuple(replace(k, self_link=p[relation]) for k, p in zip(classes, loops, strict=True)),
            status,
            probability,
            runs_one_way,
            description,
            learned.get(relation),
            mechanisms,
        )
    return ClassGraph.typed(layers) if relations else layers[""]


def _relations(top: _TomlTable, arcs: list[_TomlTable], directed: bool) -> dict[str, bool]:
    """Whether each is directed: those that are listed, or else those that the arcs name."""
    listed: dict[str, bool] = {}
    for number, content in enumerate(top.take("relations", (list,), "a list of tables", []), 1):
        content = {"name": content} if isinstance(content, str) else content
        table = _TomlTable(content, f"relations, entry {number}", "name, directed")
        if table.text("name") in ("", *listed):
            raise table.fault("name", "a name that no other relation has")
        listed[table.text("name")] = table.take("directed", (bool,), "true or false", directed)
    typed = [arc for arc in arcs if "relation" in arc.content]
    known = listed or {name: directed for arc in typed if (name := arc.text("relation"))}
    for arc in typed:
        if arc.text("relation") not in known:
            raise arc.fault("relation", f"one of {some(listed, 10)}" if listed else "a name")
    return known


def _self_links(
    content: dict[str, Any], number: int, relations: Collection[str]
) -> dict[str, float]:
    """One probability for every relation, or a table of them by relation."""
    where, given = f"classes, entry {number}", content.get("self_link", 0.0)
    if relations and isinstance(given, dict):
        table = _TomlTable(given, f"{where}: self_link", relations)
        return {name: table.probability(name, 0.0) for name in relations}
    shared = _TomlTable({"self_link": given}, where, "self_link").probability("self_link", 0.0)
    return dict.fromkeys(relations or [""], shared)


def _learned(top: _TomlTable, relations: Collection[str], classes: int) -> dict[str, Counts]:
    if "learned" not in top.content:
        return {}
    if not relations:
        return {"": _counts(top.content["learned"], "learned", classes)}
    tables = _TomlTable(top.content["learned"], "learned", relations).content
    return {name: _counts(tables.get(name), f"learned.{name}", classes) for name in relations}


def _class(content: Any, number: int) -> NodeClass:
    keys = "name, label, size, exponent, self_link, domain, members, probabilities"
    keys += ", base_rate, base_rate_weight, attributes, hidden"
    table = _TomlTable(content, f"classes, entry {number}", keys)
    size = None
    if "size" in content:
        if "exponent" in content:
            raise InputError(f"{table.where}give size (closed) or exponent (open), not both.")
        if (size := table.take("size", (int,), "a whole number above 0")) < 1:
            raise table.fault("size", "a whole number above 0")
    members = table.take("members", (list,), "a list of names", [])
    if not set(map(type, members)) <= {str, int}:
        raise table.fault("members", "a list of names")
    probabilities = np.ones(len(members))
    if "probabilities" in content:
        probabilities = table.numbers("probabilities", (len(members),), 1)
    return NodeClass(
        table.text("name"),
        table.text("label", ""),
        size,
        table.above("exponent", 1, 2.0),
        0.0,
        table.text("domain", ""),
        tuple(map(str, members)),
        tuple(probabilities.tolist()),
        table.rate("base_rate"),
        _attributes(table),
        table.take("hidden", (bool,), "true or false", False),
    )


def _attributes(table: _TomlTable) -> dict[str, dict[str, float]]:
    wanted = "like { colour = { red = 0.8, blue = 0.2 } }, with no number negative"
    attributes = table.take("attributes", (dict,), wanted, {})
    for values in attributes.values():
        numbers: Any = values.values() if isinstance(values, dict) else [None]
        if not all(type(number) in (int, float) and 0 <= number < 1e300 for number in numbers):
            raise table.fault("attributes", wanted)
    return dict(attributes)


def _mechanism(arc: _TomlTable) -> ArcMechanism:
    sign: Any = arc.content.get("sign")
    if isinstance(sign, str):
        sign = SIGNS.get(sign.strip().lower(), -1)
    if sign is not None and not (type(sign) in (int, float) and 0 <= sign <= 1):
        raise arc.fault("sign", "generative, preventive, or the probability of generative")
    return ArcMechanism(sign, arc.rate("strength"))


def _check_unique(classes: tuple[NodeClass, ...]) -> None:
    names: set[str] = set()
    members: dict[str, set[str]] = {}
    for known in classes:
        if known.name in names:
            raise InputError(f"classes: two are named {known.name!r}.")
        names.add(known.name)
        seen = members.setdefault(known.domain, set())
        if twice := seen.intersection(known.members):
            raise InputError(f"members: {min(twice)!r} is in two classes.")
        seen.update(known.members)
    if len(members) > 2:
        raise InputError("domain: a schema's classes lie in one domain or in two.")


def _arcs(
    arcs: list[_TomlTable], names: list[str], directed: bool
) -> tuple[Bytes, Floats, dict[tuple[str, str], ArcMechanism]]:
    numbers = {name: number for number, name in enumerate(names)}
    status = np.full((len(names), len(names)), -1, np.int8)
    probability, mechanisms = np.zeros(status.shape), {}
    for arc in arcs:
        for end in ("source", "target"):
            if arc.text(end) not in numbers:
                raise arc.fault(end, f"one of the classes ({', '.join(names[:20])})")
        cell = numbers[arc.text("source")], numbers[arc.text("target")]
        if status[cell] >= 0:
            raise InputError(f"{arc.where}this pair of classes is listed twice.")
        implied = {0: "absent", 1: "necessary"}.get(arc.probability("probability", 0.5), "possible")  # type: ignore[call-overload]
        word = arc.text("status", implied).strip().lower()
        if word not in STATUS_NAMES:
            raise arc.fault("status", "necessary, possible or absent")
        if "probability" in arc.content and word != implied:
            raise InputError(
                f"{arc.where}probability {arc.content['probability']} makes an arc {implied}, "
                f"but its status is {word}."
            )
        kind = STATUS_NAMES.index(word)
        value = arc.probability("probability", 0.5) if kind == POSSIBLE else kind == NECESSARY
        for place in (cell,) if directed else (cell, cell[::-1]):
            status[place], probability[place] = kind, value
        if kind and (how := _mechanism(arc)) != ArcMechanism():
            mechanisms[arc.text("source"), arc.text("target")] = how
    return np.maximum(status, 0), probability, mechanisms


def _counts(content: Any, where: str, classes: int) -> Counts:
    table = _TomlTable(content, where, "alpha, beta, doubt, links, pairs")
    a, b = table.numbers("beta", (2,)).tolist()
    if min(a, b) <= 0:
        raise table.fault("beta", "two numbers above 0")
    links, pairs = (table.numbers(key, (classes, classes)) for key in ("links", "pairs"))
    if (links > pairs).any():
        raise InputError(f"{where}: links may not exceed pairs.")
    if (doubt := table.probability("doubt", DOUBT)) == 1:
        raise table.fault("doubt", "a number from 0 to below 1")
    return Counts(links, pairs, (a, b), table.above("alpha", 0), doubt)

"""A schema as TOML. Arrays stay on one line, which keeps a million members quick and small."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from irm.arrays import Floats
from irm.schemas.model import SIGNS, ArcMechanism, ClassGraph, NodeClass, Rate

#: Format 3 added hidden classes and the relations of arcs.
FORMAT = 3


def to_toml(schema: ClassGraph) -> str:
    lines = _pairs(
        kind="schema",
        format=FORMAT,
        name=schema.name,
        description=schema.description or None,
        directed=schema.directed,
    )
    if schema.relations:
        lines += ["", "relations = ["]
        for name, own in schema.relations.items():
            directed = None if own.directed == schema.directed else own.directed
            lines.append(f"  {{ {', '.join(_pairs(name=name, directed=directed))} }},")
        lines.append("]")
    lines += ["", "arcs = ["]
    for name, layer in schema.layers.items():
        lines += _arc_lines(layer, name)
    lines.append("]")
    for number, known in enumerate(schema.classes):
        lines += ["", "[[classes]]", *_class_lines(known)]
        lines += [
            f"self_link.{_value(name)} = {_value(layer.classes[number].self_link)}"
            for name, layer in schema.relations.items()
            if layer.classes[number].self_link
        ]
    if schema.learned:
        tables = "these tables" if len(schema.layers) > 1 else "this table"
        lines += [
            "",
            "# What was seen: a row for each source class, in the order above. These counts are",
            f"# the prior. Delete {tables} to make the arcs binding, as in a written schema.",
        ]
    for name, layer in schema.layers.items():
        if (counts := layer.counts) is not None:
            lines += [
                f"[learned.{_value(name)}]" if schema.relations else "[learned]",
                *_pairs(alpha=counts.alpha, beta=counts.beta, doubt=counts.doubt),
                *_matrix("links", counts.links),
                *_matrix("pairs", counts.pairs),
            ]
    return "\n".join(lines) + "\n"


def _arc_lines(layer: ClassGraph, relation: str) -> Iterator[str]:
    words = {share: word for word, share in SIGNS.items()}
    for source, target, status, probability, *_ in layer.arcs.itertuples(index=False):
        arc = _pairs(source=source, target=target, relation=relation or None, status=status)
        arc += _pairs(probability=None if status == "necessary" else probability)
        how = layer.mechanisms.get((source, target), ArcMechanism())
        arc += _pairs(sign=None if how.sign is None else words.get(how.sign, how.sign))
        arc += _pairs(**_rate("strength", how.strength))
        yield f"  {{ {', '.join(arc)} }},"


def _class_lines(known: NodeClass) -> list[str]:
    certain = min(known.probabilities, default=1) == 1
    lines = _pairs(
        name=known.name,
        label=known.label or None,
        domain=known.domain or None,
        hidden=known.hidden or None,
        size=known.size,
        exponent=known.exponent if known.size is None else None,
        self_link=known.self_link or None,
        members=known.members or None,
        probabilities=None if certain else known.probabilities,
        **_rate("base_rate", known.base_rate),
    )
    for attribute, values in known.attributes.items():
        listed = ", ".join(f"{_value(value)} = {_value(share)}" for value, share in values.items())
        lines.append(f"attributes.{_value(attribute)} = {{ {listed} }}")
    return lines


def _rate(key: str, rate: Rate | None) -> dict[str, float]:
    return {} if rate is None else {key: rate.mean, f"{key}_weight": rate.weight}


def _matrix(key: str, matrix: Floats) -> list[str]:
    rows = matrix.astype(np.int64) if (matrix == np.round(matrix)).all() else matrix
    return [f"{key} = [", *(f"  {_value(row)}," for row in rows.tolist()), "]"]


def _pairs(**values: Any) -> list[str]:
    return [f"{key} = {_value(value)}" for key, value in values.items() if value is not None]


def _value(value: Any) -> str:
    # JSON's strings, numbers and arrays are TOML's too, but for one control character.
    return json.dumps(value, ensure_ascii=False, allow_nan=False).replace("\x7f", "\\u007f")

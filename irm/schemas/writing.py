"""A schema as TOML. Arrays stay on one line, which keeps a million members quick and small."""

import json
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
    lines += ["", "arcs = ["]
    for source, target, status, probability, *_ in schema.arcs.itertuples(index=False):
        given = None if status == "necessary" else probability
        arc = _pairs(source=source, target=target, status=status, probability=given)
        how = schema.mechanisms.get((source, target), ArcMechanism())
        words = {share: word for word, share in SIGNS.items()}
        arc += _pairs(sign=None if how.sign is None else words.get(how.sign, how.sign))
        arc += _pairs(**_rate("strength", how.strength))
        lines.append(f"  {{ {', '.join(arc)} }},")
    lines.append("]")
    for known in schema.classes:
        lines += ["", "[[classes]]", *_class_lines(known)]
    if (counts := schema.counts) is not None:
        lines += [
            "",
            "# What was seen: a row for each source class, in the order above. These counts are",
            "# the prior. Delete this table to make the arcs binding, as in a written schema.",
            "[learned]",
            *_pairs(alpha=counts.alpha, beta=counts.beta, doubt=counts.doubt),
            *_matrix("links", counts.links),
            *_matrix("pairs", counts.pairs),
        ]
    return "\n".join(lines) + "\n"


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

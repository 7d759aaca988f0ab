"""A discrete network in the Bayesian Interchange Format, as pgmpy, pyAgrum and bnlearn read it."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from itertools import count, product

import numpy as np
import pandas as pd

from irm.errors import InputError
from irm.structure.data.observations import Observations
from irm.structure.hidden.completion import with_columns
from irm.structure.likelihoods.mechanisms import Discrete
from irm.structure.networks.network import Network

MAX_CELLS = 1 << 20
#: pyAgrum refuses a variable with one state, and bnlearn drops it.
_SPARE_STATE = "never"
_KEYWORD = re.compile("network|variable|probability|property|type|discrete|table|default")
#: pgmpy takes these for the start of a list of numbers, even within a name.
_LIKE_A_LIST = re.compile(r"(table|default)(?=[\deE.-])")
_PLAIN_STATE = re.compile(r"-?\d+|[A-Za-z_][\w.-]*", re.ASCII)
_SPELLED = str.maketrans(
    {"<": "_lt_", ">": "_gt_", "≤": "_le_", "≥": "_ge_", "+": "_plus_", "%": "_percent_"}
)


def to_bif(network: Network) -> str:
    observations = with_columns(network.variables.observations, network.hidden, ("0", "1"))
    names, states = _names(observations), _states(observations)
    lines = ["network learned {", "}"]
    for name, labels in zip(names, states, strict=True):
        declaration = f"  type discrete [ {len(labels)} ] {{ {', '.join(labels)} }};"
        lines += [f"variable {name} {{", declaration, "}"]
    for child, mechanism in sorted(network.mechanisms.items()):
        parents = mechanism.parents
        if (cells := observations.sizes[[child, *parents]].prod(dtype=float)) > MAX_CELLS:
            name = observations.names[child]
            raise InputError(f"The table of {name} has {cells:,.0f} cells, too many for BIF.")
        assert isinstance(mechanism, Discrete)
        table = np.asarray(mechanism.table())
        table = np.broadcast_to(table, [*(len(states[p]) for p in parents), table.shape[-1]])
        given = f" | {', '.join(names[parent] for parent in parents)}" if parents else ""
        lines.append(f"probability ( {names[child]}{given} ) {{")
        rows = table.reshape(-1, table.shape[-1]).tolist()
        for values, row in zip(product(*(states[p] for p in parents)), rows, strict=True):
            head = f"({', '.join(values)})" if parents else "table"
            row += [0.0] * (len(row) == 1)
            lines.append(f"  {head} {', '.join(f'{value:.12g}' for value in row)};")
        lines.append("}")
    return "\n".join(lines) + "\n"


def changed_names(observations: Observations) -> pd.DataFrame:
    """`variable,state,bif`, where a blank state means the variable's own name."""
    rows = []
    for name, word, labels, words in zip(
        observations.names,
        _names(observations),
        observations.states,
        _states(observations),
        strict=True,
    ):
        rows += [(name, "", word)] * (word != name)
        rows += [(name, old, new) for old, new in zip(labels, words, strict=False) if old != new]
    return pd.DataFrame(rows, columns=["variable", "state", "bif"], dtype=object)


def _names(observations: Observations) -> list[str]:
    # pgmpy takes a and A for one name.
    return _distinct(observations.names, _word, str.lower)


def _states(observations: Observations) -> list[list[str]]:
    def word(text: str) -> str:
        return _no_keyword(text) if _PLAIN_STATE.fullmatch(text) else _word(text)

    def padded(labels: Sequence[str]) -> list[str]:
        return [*labels, _SPARE_STATE] if len(labels) == 1 else list(labels)

    return [_distinct(padded(labels), word, str) for labels in observations.states]


def _word(text: str) -> str:
    """ASCII letters, digits and underscores, and no digit first."""
    if not re.fullmatch(r"\w+", text, re.ASCII):
        text = re.sub(r"(?<!\w)-(?=[\d.])", "_minus_", text.replace("<=", "≤").replace(">=", "≥"))
        letters = unicodedata.normalize("NFKD", text.translate(_SPELLED))
        text = "".join(letter for letter in letters if not unicodedata.combining(letter))
        text = re.sub(r"[^A-Za-z\d]+", "_", text, flags=re.ASCII).strip("_")
    return _no_keyword(text if re.match("[A-Za-z_]", text) else f"x{text}")


def _no_keyword(word: str) -> str:
    return f"{word}_" if _KEYWORD.fullmatch(word) else _LIKE_A_LIST.sub(r"\1_", word)


def _distinct(
    texts: Sequence[str], word: Callable[[str], str], key: Callable[[str], str]
) -> list[str]:
    """Those that need no change have the first claim on a word."""
    words, taken = list(map(word, texts)), set()
    for place in sorted(range(len(texts)), key=lambda place: words[place] != texts[place]):
        numbered = (f"{words[place]}_{n}" if n > 1 else words[place] for n in count(1))
        words[place] = next(one for one in numbered if key(one) not in taken)
        taken.add(key(words[place]))
    return words

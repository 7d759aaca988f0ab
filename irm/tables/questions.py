"""What is raised where input has several plausible readings."""

import shlex
from collections.abc import Mapping
from typing import Any

from irm.errors import InputError

#: A reading in words, and the keywords that choose it.
Answer = tuple[str, Mapping[str, Any]]

_OPPOSITES = {"directed": "--undirected", "header": "--no-header", "two_mode": "--one-mode"}


class Question(InputError):
    """The message names each reading's option, and a traceback also shows its keywords."""

    def __init__(self, doubt: str, *answers: Answer) -> None:
        lines = (f"\n  {meaning}: add {_options(keywords)}" for meaning, keywords in answers)
        super().__init__(doubt + "".join(lines))
        self.doubt, self.answers = doubt, answers
        calls = (", ".join(f"{k}={v!r}" for k, v in keywords.items()) for _, keywords in answers)
        self.add_note(f"In Python: {' or '.join(calls)}")


def _options(keywords: Mapping[str, Any]) -> str:
    words = []
    for name, value in keywords.items():
        flag = "--" + name.replace("_", "-")
        if isinstance(value, bool):
            words.append(flag if value else _OPPOSITES[name])
        else:
            for item in value if isinstance(value, list) else [value]:
                words.append(f"{flag} {shlex.quote(str(item))}")
    return " ".join(words)

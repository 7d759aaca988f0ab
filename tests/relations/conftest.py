import math

import numpy as np
import pytest

import irm
from irm.tables.questions import Question


@pytest.fixture
def write(tmp_path):
    def save(text, name="data.csv"):
        path = tmp_path / name
        path.write_text(text, encoding="utf-8")
        return path

    return save


@pytest.fixture
def read_text(write):
    return lambda text, name="data.csv", **options: irm.read(write(text, name), **options)


@pytest.fixture(scope="session")
def cells():
    """A network's listed cells as {"a b": value}, with None where unobserved."""

    def listed(data, relation=0, network=0):
        relation = data.relations[relation]
        network = relation.networks[network]
        values = np.ones(len(network.cells)) if network.values is None else network.values
        found = {}
        for rows, numbers in ((network.cells, values), (network.missing, None)):
            assert rows.dtype == np.int32 and rows.flags.c_contiguous
            for place, row in enumerate(rows):
                assert relation.directed or row[0] <= row[1]
                names = [data.domains[d][n] for d, n in zip(relation.domains, row, strict=True)]
                if not relation.directed:
                    names[:2] = sorted(names[:2])
                assert " ".join(names) not in found
                assert numbers is None or math.isfinite(numbers[place])
                found[" ".join(names)] = None if numbers is None else numbers[place]
        return found

    return listed


@pytest.fixture
def answers(read_text):
    """The data under each answer to the question that a file raises. Each must settle it."""

    def each(text, name="data.csv", **options):
        with pytest.raises(Question) as raised:
            read_text(text, name, **options)
        lines = str(raised.value).splitlines()[1:]
        return {
            line.rpartition(": add ")[2]: read_text(text, name, **options | keywords)
            for line, (_, keywords) in zip(lines, raised.value.answers, strict=True)
        }

    return each

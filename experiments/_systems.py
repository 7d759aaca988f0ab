"""The conditions of schema-transfer in which the schema is learned from observations."""

import time
from collections.abc import Iterator
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

import irm

SIZES = {"B": 10, "D": 10, "S": 20}
BACKGROUNDS = {"B": 0.2, "D": 0.05, "S": 0.05}
FEW_ROWS, MORE_ROWS, MANY_ROWS = 25, 50, 300
SYSTEMS, SOURCES, RIGHT_ATTRIBUTE = 6, 3, 0.8

#: The ALARM network (Beinlich, Suermondt, Chavez and Cooper 1989), cut at the two arcs from the
#: blood gases to CATECHOL. Each cause is followed by its effects.
ALARM = {
    "breathing": """MINVOLSET VENTMACH; VENTMACH VENTTUBE; DISCONNECT VENTTUBE;
        VENTTUBE PRESS VENTLUNG; INTUBATION MINVOL PRESS SHUNT VENTALV VENTLUNG;
        KINKEDTUBE PRESS VENTLUNG; VENTLUNG EXPCO2 MINVOL VENTALV; VENTALV ARTCO2 PVSAT;
        ARTCO2 EXPCO2; FIO2 PVSAT; PVSAT SAO2; PULMEMBOLUS PAP SHUNT; SHUNT SAO2""",
    "circulation": """ANAPHYLAXIS TPR; TPR BP CATECHOL; INSUFFANESTH CATECHOL; CATECHOL HR;
        HR CO HRBP HREKG HRSAT; ERRCAUTER HREKG HRSAT; ERRLOWOUTPUT HRBP;
        LVFAILURE HISTORY LVEDVOLUME STROKEVOLUME; HYPOVOLEMIA LVEDVOLUME STROKEVOLUME;
        LVEDVOLUME CVP PCWP; STROKEVOLUME CO; CO BP""",
}

#: The condition, the rows of each system, the errors in one system, and the CPU seconds.
Result = tuple[str, int, float, float]


def with_powers(graph: nx.DiGraph, rng: np.random.Generator) -> nx.DiGraph:
    for _, _, edge in graph.edges(data=True):
        edge["power"] = rng.uniform(0.5, 0.9)
    return graph


def disease_network(rng: np.random.Generator) -> nx.DiGraph:
    return with_powers(irm.Schema.load("disease").sample(SIZES, rng, link_probability=0.25), rng)


def observe(truth: nx.DiGraph, rows: int, rng: np.random.Generator) -> pd.DataFrame:
    """The columns are shuffled, so that their order gives nothing away."""
    observations = irm.sample_observations(truth, rows, seed=rng, background=BACKGROUNDS)
    return observations[rng.permutation(observations.columns)]


def hints(truth: nx.DiGraph, rng: np.random.Generator) -> dict[str, str]:
    """An attribute that names the class rightly four times in five."""
    return {
        node: own if rng.random() < RIGHT_ATTRIBUTE else str(rng.choice(sorted(SIZES.keys() - own)))
        for node, own in truth.nodes(data="class")
    }


class Learner:
    def __init__(self, rng: np.random.Generator, settings: dict[str, Any]) -> None:
        self.settings = settings | {"likelihood": "noisy-or", "hidden": 0}
        self.settings["seed"] = int(rng.integers(2**31))

    def learn(self, observations: Any, **given: Any) -> Any:
        found = irm.learn_structure(observations, **given, **self.settings)
        if found.run.interrupted:
            raise KeyboardInterrupt
        return found

    def test(self, name: str, truth: nx.DiGraph, rows: pd.DataFrame, **given: Any) -> Result:
        began = time.process_time()
        errors = irm.structural_errors(self.learn(rows, **given).to_networkx(), truth)
        return name, len(rows), errors, time.process_time() - began


def one_world(rng: np.random.Generator, settings: dict[str, Any]) -> Iterator[Result]:
    learner, truths = Learner(rng, settings), [disease_network(rng) for _ in range(SYSTEMS)]
    tables = [observe(truth, MORE_ROWS, rng) for truth in truths]
    few = [table[:FEW_ROWS] for table in tables]
    apart = [learner.test("no schema", *system) for system in zip(truths, few, strict=True)]
    yield "apart", FEW_ROWS, np.mean([own[2] for own in apart]), sum(own[3] for own in apart)
    began = time.process_time()
    found = (system.to_networkx() for system in learner.learn(few).values())
    errors = np.mean(list(map(irm.structural_errors, found, truths)))
    yield "together", FEW_ROWS, errors, time.process_time() - began

    sources = [observe(disease_network(rng), MANY_ROWS, rng) for _ in range(SOURCES)]
    truth, rows = truths[0], tables[0]
    schema = learner.learn(sources, attributes=hints(truth, rng)).to_schema()
    yield apart[0]
    yield learner.test("no schema", truth, rows)

    new = {node: f"new {node}" for node in truth}
    strange = nx.relabel_nodes(truth, new), rows[:FEW_ROWS].rename(columns=new)
    yield learner.test("new variables", *strange, schema=schema)
    hinted = hints(strange[0], rng)
    yield learner.test("new, with an attribute", *strange, schema=schema, attributes=hinted)

    mixed = dict(zip(truth, rng.permutation(list(truth)).tolist(), strict=True))
    for size in (FEW_ROWS, MORE_ROWS):
        muddled = nx.relabel_nodes(truth, mixed), rows[:size].rename(columns=mixed)
        yield learner.test("wrong classes", *muddled, schema=schema)


def alarm_parts(rng: np.random.Generator, settings: dict[str, Any]) -> Iterator[Result]:
    """A schema learned from either part is carried to the other."""
    learner, parts = Learner(rng, settings), []
    for text in ALARM.values():
        graph = nx.parse_adjlist(
            map(" ".join, map(str.split, text.split(";"))), "#", None, nx.DiGraph
        )
        for node, causes in graph.in_degree:
            graph.nodes[node]["background"] = BACKGROUNDS["S" if causes else "B"]
        rows = irm.sample_observations(with_powers(graph, rng), MANY_ROWS, seed=rng)
        parts.append((graph, rows[rng.permutation(rows.columns)]))
    for (_, source), (truth, rows) in zip(parts, parts[::-1], strict=True):
        yield learner.test("ALARM, no schema", truth, rows[:FEW_ROWS])
        schema = learner.learn(source).to_schema()
        yield learner.test("ALARM, other part's schema", truth, rows[:FEW_ROWS], schema=schema)


#: A condition, its rival, the rows, the highest ratio of their errors, and the claim in words.
_CLAIMS = (
    ("together", "apart", FEW_ROWS, 0.75, "learning six systems together saves 25%"),
    ("new variables", "no schema", FEW_ROWS, 0.9, "a learned schema saves 10% on new variables"),
    ("new, with an attribute", "no schema", FEW_ROWS, 0.7, "it saves 30% with one attribute"),
    ("wrong classes", "no schema", FEW_ROWS, 1.1, "a wrong learned schema costs at most 10%"),
    ("wrong classes", "no schema", MORE_ROWS, 1.1, "a wrong learned schema costs at most 10%"),
    ("ALARM, other part's schema", "ALARM, no schema", FEW_ROWS, 1, "a schema from one part of "
     "ALARM does no harm in the other"),
)  # fmt: skip


def summarise(results: list[Result]) -> tuple[pd.DataFrame, list[irm.Claim]]:
    runs = pd.DataFrame(results, columns=["condition", "rows", "errors", "cpu_seconds"])
    table = runs.groupby(["condition", "rows"], sort=False).agg(
        errors=("errors", "mean"),
        standard_error=("errors", "sem"),
        cpu_seconds=("cpu_seconds", "mean"),
    )
    claims = []
    for one, other, rows, limit, text in _CLAIMS:
        ratio = table["errors"][one, rows] / table["errors"][other, rows]
        claims.append(
            irm.Claim(f"At {rows} rows, {text} (ratio {ratio:.2f}).", bool(ratio <= limit))
        )
    return table.reset_index(), claims

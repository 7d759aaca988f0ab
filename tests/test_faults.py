"""Small files that are easily misread. Each is read rightly, or asked about with a remedy."""

import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import irm
from irm.api.structure.run import edge_pairs
from irm.relations.queries.labels import read_labels
from irm.structure.data.observations import MISSING, read_observations
from irm.tables.questions import Question

FAULTS = Path(__file__).parent / "faults"


def links(name, relation=0, **options):
    data = irm.read(FAULTS / name, **options)
    own = data.relations[relation]
    network = own.networks[0]
    values = np.ones(len(network.cells)) if network.values is None else network.values
    return {
        "".join(data.domains[d][n] for d, n in zip(own.domains, row, strict=True)): value
        for row, value in zip(network.cells, values, strict=True)
    }


@pytest.mark.parametrize(
    ("command", "answer", "domains", "count", "directed"),
    [
        ("nominations.csv", "", [6], 18, True),
        ("neighbours.adjlist", "", [4], 5, True),
        ("patients-providers.csv", "--two-mode", [6, 3], 9, False),
        ("tuple-names.edgelist", "", [4], 4, True),
        ("remark-column.tsv", "--value-column none", [4], 3, True),
        ("siena-codes.dat", "--missing 9 --zero 10", [5], 7, True),
        ("learned-edges.csv", "--threshold 0.5", [8], 7, True),
        ("yearly-dyads.csv", "--threshold 0", [3], 2, False),
        ("pandas-matrix.csv", "", [12], 30, False),
        ("r-write-table.txt", "", [4, 3], 6, False),
        ("exponent.gml --threshold 0.1", "", [3], 1, True),
        ("nan-weights.graphml", "", [4], 3, False),
        ("nested.graphml", "", [5], 3, False),
        ("vector-key.graphml", "", [3], 2, True),
        ("gephi09.gexf", "", [3], 2, True),
        ("dynamic.gexf", "", [3], 2, True),
        ("partition-first.paj", "", [3], 2, True),
        ("club.dl", "", [3], 4, True),
        ("array-tall.mtx", "", [4, 2], 5, False),
        ("matrix-market.txt", "", [6], 3, True),
        ("out.tab-and-space", "", [4], 5, True),
        ("out.isolated", "", [6], 3, False),
        ("out.dynamic --threshold 0", "", [4], 3, True),
    ],
)
def test_sizes(run_irm, command, answer, domains, count, directed):
    name, *options = shlex.split(command)
    if answer:
        asked = run_irm("inspect", FAULTS / name, *options)
        assert asked.exit_code == 2 and f"add {answer}\n" in asked.stderr
    read = json.loads(run_irm("inspect", FAULTS / name, "--json", *options, *answer.split()).stdout)
    assert (list(read["domains"].values()), read["links"]) == (domains, count)
    assert read["directed"] == directed


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("merged.xlsx", {}, {"ab": 1, "ac": 1, "bc": 1}),
        ("default-weight.graphml", {"likelihood": "poisson"}, {"ab": 2, "bc": 5}),
        ("mixed.graphml", {}, {"ab": 1, "bc": 1, "cb": 1}),
        ("edges-then-matrix.net", {"relation": 1}, {"ab": 1, "ba": 1}),
        ("edges-then-matrix.net", {}, {"bc": 1}),
        ("negative-ids.net", {}, {"12": 1, "13": 1}),
    ],
)
def test_links(name, options, expected):
    assert links(name, **options) == expected


def test_kinds_weights_over_time_and_attributes():
    assert len(links("kind.gexf", 0)) + len(links("kind.gexf", 1)) == 3
    assert "ab" in links("changing-weight.gexf")
    assert read_labels(FAULTS / "attrs.gml", "group").nunique() == 2


@pytest.mark.parametrize(
    ("name", "answer", "expected"),
    [
        ("snap-temporal.txt", {"value_column": "none"}, {"12": 2}),
        ("thousands-point.csv", {"decimal": "comma"}, {"ab": 2_000, "ca": 12_000}),
    ],
)
def test_counts(name, answer, expected):
    with pytest.raises(Question) as raised:
        links(name, likelihood="poisson")
    assert answer in [keywords for _, keywords in raised.value.answers]
    assert links(name, likelihood="poisson", **answer).items() >= expected.items()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit {}/random-undirected.csv -o out", "add --undirected"),
        ("evidence {}/random-undirected.csv", "add --undirected"),
        ("fit {}/learned-edges.csv -o out", "add --threshold 0.5"),
        ("learn {0}/hash-header.csv --forbid-file {0}/learned-edges.csv -o out", "--threshold 0.5"),
        ("inspect {}/uncached-formulas.xlsx", "has no saved value"),
        ("inspect {}/repeated-vertex.net", "vertex 2 is repeated"),
        ("learn {}/star-missing.tsv -o out", "add --missing '*'"),
        ("learn {}/counted-rows.csv -o out", "add --counts count"),
        ("learn {}/two-row-header.csv -o out", "add --header-rows 2"),
        ("learn {}/ticks.csv --ignore patient -o out", "add --ticks smoker --ticks cough"),
        ("learn {}/state-na.csv -o out", "add --missing region="),
    ],
)
def test_questions(run_irm, tmp_path, monkeypatch, command, message):
    monkeypatch.chdir(tmp_path)
    result = run_irm(*(word.format(FAULTS) for word in command.split()))
    assert result.exit_code == 2 and message in result.stderr


def test_a_guessed_encoding_is_named(run_irm):
    result = run_irm("inspect", FAULTS / "cp1252.csv")
    assert "Gonçalves" in result.stdout and "guess" in result.stderr


def test_a_threshold_picks_edges():
    assert len(edge_pairs(FAULTS / "learned-edges.csv", 0.5)) == 7


def test_the_random_network_has_no_classes():
    assert (
        irm.fit(FAULTS / "random-undirected.csv", directed=False, seed=0, draws=30)
        .classes["class"]
        .nunique()
        == 1
    )


def test_new_nodes_are_read_as_the_fit_was(tmp_path):
    irm.fit(FAULTS / "nine.csv", unlisted="missing", seed=0).save(tmp_path, report=False)
    fit = irm.load(tmp_path)
    placed = fit.place(FAULTS / "probe.csv")
    assert placed.equals(fit.place(FAULTS / "probe.csv", unlisted="missing"))
    assert placed["class"][0] == 1 and placed["probability"][0] == pytest.approx(0.91, abs=0.06)


@pytest.mark.parametrize("mark", ["*", ".", "-", "NULL", "-99"])
def test_marks_for_missing_cells(tmp_path, mark):
    path = tmp_path / "rows.tsv"
    path.write_text((FAULTS / "star-missing.tsv").read_text().replace("*", mark))
    with pytest.raises(Question) as raised:
        read_observations(path)
    missing, states = (read_observations(path, **given) for _, given in raised.value.answers)
    assert (missing.codes == MISSING).sum() == 44 and set(missing.sizes) == {2}
    assert any(mark in own for own in states.states)


def test_headers_and_states():
    hashed = read_observations(FAULTS / "hash-header.csv")
    assert (len(hashed.codes), hashed.names[0]) == (60, "# of kids")
    second = read_observations(FAULTS / "two-row-header.csv", header_rows=2)
    assert (len(second.codes), set(second.sizes), second.names[0]) == (200, {2}, "Q1")
    assert read_observations(FAULTS / "state-na.csv", missing="region=").states[0] == ("EU", "NA")
    assert len(read_observations(FAULTS / "counted-rows.csv", counts="count").codes) == 188


@pytest.mark.parametrize(
    ("name", "options", "adjacent"),
    [
        ("star-missing.tsv", {"missing": "*"}, []),
        ("counted-rows.csv", {"counts": "count"}, [{"smokes", "cough"}]),
        ("ticks.csv", {"ignore": "patient", "ticks": ["smoker", "cough"]}, [{"smoker", "cough"}]),
    ],
)
def test_what_is_learned(name, options, adjacent):
    posterior = irm.learn_structure(FAULTS / name, seed=0, draws=100, chains=1, **options)
    assert list(map(set, posterior.to_networkx().edges)) == adjacent


def test_real_tables_are_read_as_they_are(real_data):
    shapes = {
        "auto-mpg": (392, 8),
        "chickenpox": (522, 20),
        "college-plans": (10_318, 5),
        "sachs-continuous": (7_466, 11),
        "student-performance": (395, 33),
    }
    for name, shape in shapes.items():
        assert read_observations(real_data / "tables" / f"{name}.txt").codes.shape == shape
    borders = irm.read(real_data / "tables" / "chickenpox-borders.txt")
    assert len(borders.domains["node"]) == 20 and not borders.relations[0].directed


def test_a_vaccine_prevents_flu():
    found = irm.learn_structure(FAULTS / "preventive.csv", likelihood="noisy-or", seed=0)
    assert list(map(set, found.to_networkx().edges)) == [{"vaccine", "flu"}]
    assert found.powers["preventive"][0] > 0.99 and found.powers["power"][0] < -0.7


def test_magnets_get_the_graph_that_exact_inference_finds():
    sampled, listed = (
        irm.learn_structure(FAULTS / "magnets5.csv", schema="magnetism", seed=0, exact=exact)
        for exact in (False, True)
    )
    assert sampled.graph.equals(listed.graph) and len(listed.graph)


def test_tetrads_tiers_direct_the_counted_rows():
    given = {"counts": "count", "tiers": FAULTS / "tiers.txt", "exact": True}
    found = irm.learn_structure(FAULTS / "counted-rows.csv", **given)
    assert list(found.to_networkx().edges) == [("smokes", "cough")]
    assert found.matrix.loc["cough"].sum() == 0


def test_a_guess_is_not_predicted_from_later_trials(run_irm, tmp_path):
    done = run_irm("infer", "lights", FAULTS / "lookahead.csv", "-o", tmp_path, "--no-report")
    assert done.exit_code == 0
    predicted = pd.read_csv(tmp_path / "predictions.csv")
    assert predicted["probability"][2] == pytest.approx(0.5)


def test_awkward_names_give_a_bif_file_that_pyagrum_loads(tmp_path):
    irm.learn_structure(FAULTS / "bif-names.csv", exact=True).save(tmp_path, report=False)
    assert pytest.importorskip("pyagrum").loadBN(str(tmp_path / "network.bif")).size() == 3
    assert "heart rate" in pd.read_csv(tmp_path / "bif_names.csv")["variable"].tolist()

import hashlib
import socket
import threading
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest

import irm
from irm import InputError
from irm.datasets import registry
from irm.relations.queries.labels import read_labels
from irm.relations.summary import summarize

GML = b"""graph [
  node [ id 0 label "a" value 1 ] node [ id 1 label "b" value 2 ] edge [ source 0 target 1 ]
]"""


def named_links(data):
    return {
        (relation.name, *(data.domains[d][n] for d, n in zip(relation.domains, cell, strict=True)))
        for relation in data.relations
        for network in relation.networks
        for cell in network.cells[slice(None) if network.values is None else network.values > 0]
    }


def test_planted_follows_its_recipe():
    dataset = irm.datasets.planted(2000, 10, seed=3)
    cells, label = irm.read(dataset).relations[0].networks[0].cells, dataset.labels.to_numpy()
    assert (np.bincount(label) == 200).all() and (np.bincount(cells[:, 0]) == 20).all()
    assert len(np.unique(cells, axis=0)) == 40_000 and (cells[:, 0] != cells[:, 1]).all()
    blocks = np.bincount(label[cells] @ [10, 1]).reshape(10, 10) / 4000
    assert len({frozenset(row) for row in np.argsort(blocks)[:, -2:]}) == 10
    assert np.sort(blocks)[:, -2:].sum(axis=1) == pytest.approx(0.8 + 0.2 * 0.2, abs=0.025)
    assert (label[1:] == label[:-1]).mean() == pytest.approx(0.1, abs=0.03)
    assert len(np.unique(label[np.arange(0, 2000, 10)])) == 10


def test_planted_is_fixed_by_its_seed_and_copes_with_small_classes():
    first, same, other = (named_links(irm.datasets.planted(24, 8, s).data) for s in (1, 1, 2))
    assert first == same != other and len(first) == 24 * 20
    with pytest.raises(InputError, match="degree < nodes"):
        irm.datasets.planted(10, 2)


def test_offline_sets(tmp_path, monkeypatch):
    sizes = {"karate": 78, "les_miserables": 254, "florentine_families": 20, "southern_women": 89}
    assert {name: summarize(irm.read(name))["links"] for name in sizes} == sizes
    assert irm.read("karate", likelihood="poisson").relations[0].networks[0].values.sum() == 231
    assert irm.datasets.load("karate").labels.nunique() == 2
    monkeypatch.chdir(tmp_path)
    (tmp_path / "karate").write_text("a,b\n")
    (tmp_path / "planted").mkdir()
    assert [summarize(irm.read(name))["links"] for name in ("karate", "planted")] == [1, 20_000]


@pytest.mark.parametrize("name", ["umls", "alyawarra", "nations"])
def test_originals_match_their_tables(real_data, name):
    dataset = irm.datasets.load(name)
    links = {link for link in named_links(dataset.data) if link[0] != "has"}
    assert links == named_links(irm.read(real_data / name / "edges.csv"))
    if name == "nations":
        assert summarize(dataset.data)["missing"] == 1219 + 120
    else:
        assert dataset.labels.to_dict() == read_labels(real_data / name / "labels.csv").to_dict()


def test_the_other_downloads(real_data):
    sizes = {"animals": (135, 1562), "football": (115, 613), "polbooks": (105, 441)}
    for name, size in sizes.items():
        summary = summarize(irm.read(name))
        assert (summary["nodes"], summary["links"]) == size


@pytest.fixture
def offer(tmp_path, monkeypatch):
    """Make `football` a small file at a loopback port, with an empty cache."""

    def at(port, content=GML):
        entry = replace(
            registry.entries()["football"],
            url=f"http://127.0.0.1:{port}/football.gml",
            sha256=hashlib.sha256(content).hexdigest(),
        )
        monkeypatch.setitem(registry.entries(), "football", entry)

    monkeypatch.delenv("IRM_DATA", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(registry, "user_cache_dir", lambda _: tmp_path / "cache")
    return at


@pytest.fixture
def port(tmp_path):
    (tmp_path / "football.gml").write_bytes(GML)
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    yield server.server_port
    server.shutdown()
    server.server_close()


def test_a_download_is_cached(offer, port, tmp_path):
    offer(port)
    assert irm.datasets.load("football").labels.to_dict() == {"a": "1", "b": "2"}
    (tmp_path / "football.gml").unlink()
    assert summarize(irm.read("football"))["links"] == 1


def test_a_wrong_download_is_not_kept(offer, port, tmp_path):
    offer(port, b"something else")
    with pytest.raises(InputError, match="wrong checksum"):
        irm.datasets.load("football")
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]


def test_offline_the_message_says_which_file_to_put_where(offer, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        offer(closed.getsockname()[1])
        with pytest.raises(InputError, match="no connection.*Get http.* save it as") as caught:
            irm.datasets.load("football")
    place = tmp_path / "cache" / "datasets" / "football" / "original" / "football.gml"
    assert str(place) in str(caught.value)
    place.parent.mkdir(parents=True, exist_ok=True)
    place.write_bytes(GML)
    assert len(irm.datasets.load("football").labels) == 2

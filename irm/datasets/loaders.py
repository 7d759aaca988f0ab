"""Turn each data set's original into relations and labels."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import pandas as pd

from irm.datasets.dataset import Dataset
from irm.datasets.generator import planted
from irm.datasets.registry import Entry, entries, fetch
from irm.errors import InputError
from irm.relations.data import RelationalData
from irm.relations.listing import LINK, Listing, name_array
from irm.relations.options import Reading
from irm.relations.readers.assemble import Group, assemble
from irm.relations.readers.formats import gml
from irm.relations.readers.formats.matlab import matlab_variables
from irm.relations.readers.graphs import networkx_listing
from irm.relations.readers.matrices import Labels, matrix_listing
from irm.tables.files import read_bytes

_NETWORKX = {
    "karate": "karate_club_graph",
    "les_miserables": "les_miserables_graph",
    "florentine_families": "florentine_families_graph",
    "southern_women": "davis_southern_women_graph",
}


def load(name: str) -> Dataset:
    """The data set of this name. A file that it needs is downloaded once, and cached."""
    entry = entries().get(name.lower())
    if entry is None:
        raise InputError(f"There is no data set {name!r}. There are: {', '.join(entries())}.")
    if entry.name == "planted":
        return planted()
    if entry.name in _NETWORKX:
        return _from_networkx(entry)
    return _from_matlab(entry) if entry.file.endswith(".mat") else _from_gml(entry)


def _data(listings: dict[str, Listing], reading: Reading) -> RelationalData:
    return assemble([Group(name, [listing], reading) for name, listing in listings.items()])


def _dataset(entry: Entry, listings: dict[str, Listing], labels: Iterable[Any] | None) -> Dataset:
    data = _data(listings, Reading())
    data = replace(data, description=f"{data.description} Credit: {entry.credit}.")
    nodes = next(iter(data.domains.values())).rename("node")
    series = None if labels is None else pd.Series(list(map(str, labels)), nodes, object, "label")
    if series is not None and not data.attributes:
        data = replace(data, attributes={next(iter(data.domains)): series.to_frame()})
    return Dataset(entry.name, data, series, entry.credit, entry.description)


def _from_networkx(entry: Entry) -> Dataset:
    import networkx as nx

    graph = getattr(nx, _NETWORKX[entry.name])()
    listing = replace(networkx_listing(graph, Reading(), entry.name), form="data set", notes=())
    if not listing.one_mode:
        listing = listing.in_domains(("woman", "event"))
    clubs = nx.get_node_attributes(graph, "club").values() or None
    dataset = _dataset(entry, {LINK: listing}, clubs)
    if listing.values is None:
        return dataset
    return replace(dataset, weighted=_data({LINK: listing}, Reading(likelihood="poisson")))


def _from_gml(entry: Entry) -> Dataset:
    listing = gml.read(read_bytes(fetch(entry)), entry.name, None, Reading())
    labels = listing.attributes[0][1]["value"]
    return _dataset(entry, {LINK: replace(listing, form="data set")}, labels)


def _from_matlab(entry: Entry) -> Dataset:
    found = matlab_variables(read_bytes(fetch(entry)))

    def features(variable: str, domain: str, rows: Any, columns: Any) -> Listing:
        labels = Labels(rows, columns, domains=(domain, "feature"))
        return matrix_listing(entry.name, found[variable], labels, Reading(two_mode=True))

    def relations(variable: str, domain: str, nodes: Any, kinds: Any) -> Listing:
        listing = matrix_listing(
            entry.name, found[variable], Labels(nodes, nodes, kinds), Reading()
        )
        return replace(listing.in_domains((domain, domain)), directed=True)

    if entry.name == "animals":
        has = features("data", "animal", found["names"], found["features"])
        return _dataset(entry, {"has": has}, None)
    if entry.name == "umls":
        links = relations("Rs", "concept", found["names"], found["relnames"])
        return _dataset(entry, {LINK: links}, found["gnames"])
    if entry.name == "alyawarra":
        people = name_array(f"p{number + 1:03}" for number in range(len(found["Rs"])))
        terms = name_array(f"term{number + 1:02}" for number in range(found["Rs"].shape[2]))
        sections = (f"section{number}" for number in found["atts"])
        return _dataset(entry, {LINK: relations("Rs", "person", people, terms)}, sections)
    countries = found["countrynames"]
    links = relations("R", "country", countries, found["relnnames"])
    has = features("A", "country", countries, found["attnames"])
    return _dataset(entry, {LINK: links, "has": has}, None)

"""A manifest names the domains, the relations and their sources."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from irm.errors import InputError
from irm.relations.data import RelationalData
from irm.relations.listing import Listing, some
from irm.relations.nodes import Roster, described, extended, read_nodes
from irm.relations.options import OPTIONS, Reading
from irm.relations.readers.assemble import Group, assemble
from irm.relations.readers.networks import network_listings
from irm.tables.files import read_toml

FORMAT_VERSION = 1
MAX_MANIFEST_BYTES = 16 * 2**20
_SOURCE_KEYS = ("file", "files", "data")


def read_manifest_file(path: Path, reading: Reading) -> RelationalData:
    content = read_toml(path, MAX_MANIFEST_BYTES)
    return read_manifest(content, reading, str(path), path.parent)


def read_manifest(
    content: Mapping[str, Any], reading: Reading, name: str = "the manifest", folder: Path = Path()
) -> RelationalData:
    """`reading` holds for each relation that does not say otherwise."""
    version = content.get("version", FORMAT_VERSION)
    if str(version) != str(FORMAT_VERSION):
        raise InputError(
            f"{name} has version {version!r}; this irm reads version {FORMAT_VERSION}."
        )
    top = _table(content, ("version", "title", "description", "domains", "relations"), name)
    groups = [
        _group(relation, entry, reading, f"{name}, relations.{relation}", folder)
        for relation, entry in _entries(top.get("relations"), name).items()
    ]
    rosters = top.get("domains", {})
    if not isinstance(rosters, Mapping):
        raise InputError(f"{name}, domains: give each domain a file or a list of its nodes.")
    listings = [listing for group in groups for listing in group.listings]
    known, strays, listed = {}, [], {}
    for domain, source in rosters.items():
        place = f"{name}, domains.{domain}"
        linked = [listing for listing in listings if domain in listing.nodes]
        if not linked:
            raise InputError(f"{place}: no relation has this domain.")
        if isinstance(source, Mapping):
            table = _table(source, ("file", "nodes"), place)
            source = table.get("file", table.get("nodes", []))
        names = [listing.nodes[domain] for listing in linked if not listing.numbered]
        named = [name for part in names for name in part]
        listed[domain] = read_nodes(_located(source, folder), named)
        known[domain] = listed[domain].names
        strays += sorted(set(named) - set(known[domain])) if len(known[domain]) else []
    groups = [
        replace(group, listings=[_named(x, listed) for x in group.listings]) for group in groups
    ]
    data = assemble(groups, known)
    if strays:
        note = f" NOT in the lists of nodes, and added: {some(strays)}."
        data = replace(data, description=data.description + note)
    return data


def _named(listing: Listing, listed: dict[str, Roster]) -> Listing:
    """An array's rows take the names of the domain's listed nodes."""
    for domain, roster in listed.items():
        if domain in listing.nodes and len(roster.names):
            join = extended if listing.numbered else described
            listing = join(listing, domain, roster)
    return listing


def _table(content: Any, allowed: tuple[str, ...], place: str) -> dict[str, Any]:
    if not isinstance(content, Mapping):
        raise InputError(f"{place} must be a table of keys and values.")
    table = {str(key).strip().lower().replace("-", "_"): value for key, value in content.items()}
    for key in table:
        if key not in allowed:
            raise InputError(f"{place}: unknown key {key!r}. The keys are {', '.join(allowed)}.")
    return table


def _entries(relations: Any, name: str) -> dict[str, Any]:
    if not isinstance(relations, Mapping) or not relations:
        raise InputError(f"{name} needs a table [relations.NAME] for each relation.")
    return {str(relation): entry for relation, entry in relations.items()}


def _located(source: Any, folder: Path) -> Any:
    return (
        folder / Path(source.strip().replace("\\", "/")).expanduser()
        if isinstance(source, str)
        else source
    )


def _group(name: str, entry: Any, reading: Reading, place: str, folder: Path) -> Group:
    if not isinstance(entry, Mapping):
        entry = {"data": entry}
    table = _table(entry, (*_SOURCE_KEYS, "nodes", *OPTIONS), place)
    sources = [table.pop(key) for key in _SOURCE_KEYS if key in table]
    if len(sources) != 1:
        raise InputError(f"{place} needs one `file` (or, from Python, `data`).")
    source, nodes = sources[0], table.pop("nodes", None)
    source = (
        [_located(s, folder) for s in source]
        if isinstance(source, list)
        else _located(source, folder)
    )
    nodes = (
        [_located(n, folder) for n in nodes] if isinstance(nodes, list) else _located(nodes, folder)
    )
    for key, value in table.items():
        if key in ("domains", "columns"):
            items = [value] if isinstance(value, str) else value
            if (
                not isinstance(items, list | tuple)
                or not items
                or not all(isinstance(i, str | int) and i != "" for i in items)
            ):
                raise InputError(f"{place}: {key} must be a list of names.")
            table[key] = tuple(str(item).strip() for item in items)
        elif isinstance(value, str) and key in ("unlisted", "likelihood", "layout", "decimal"):
            table[key] = value.strip().lower()
    try:
        reading = replace(reading, **table)
        if reading.columns and reading.domains and len(reading.columns) != len(reading.domains):
            raise InputError("columns and domains must be equally long.")
        listings = network_listings(source, reading, nodes)
    except InputError as error:
        raise InputError(f"{place}: {error}") from error
    if len({listing.domains for listing in listings}) > 1:
        raise InputError(f"{place}: its files have different domains. State `domains`.")
    return Group(name, listings, reading)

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
    if not isinstance(entries := top.get("relations"), Mapping) or not entries:
        raise InputError(f"{name} needs a table [relations.NAME] for each relation.")
    groups = [
        _group(str(relation), entry, reading, f"{name}, relations.{relation}", folder)
        for relation, entry in entries.items()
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


def _located(source: Any, folder: Path) -> Any:
    """A path is relative to the manifest."""
    if isinstance(source, str):
        return folder / Path(source.strip().replace("\\", "/")).expanduser()
    return source


def _group(name: str, entry: Any, reading: Reading, place: str, folder: Path) -> Group:
    if not isinstance(entry, Mapping):
        entry = {"data": entry}
    table = _table(entry, (*_SOURCE_KEYS, "nodes", *OPTIONS), place)
    sources = [table.pop(key) for key in _SOURCE_KEYS if key in table]
    if len(sources) != 1:
        raise InputError(f"{place} needs one `file` (or, from Python, `data`).")
    source, nodes = (
        [_located(each, folder) for each in own] if isinstance(own, list) else _located(own, folder)
        for own in (sources[0], table.pop("nodes", None))
    )
    for key, value in table.items():
        if key in ("domains", "columns"):
            items = value if isinstance(value, list | tuple) else [value] * isinstance(value, str)
            if not items or not all(isinstance(item, str | int) and item != "" for item in items):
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

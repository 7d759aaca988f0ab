"""Theory files: parsed, never evaluated, and type-checked. Each fault names its key."""

import math
import re
from collections.abc import Iterable, Mapping
from graphlib import CycleError, TopologicalSorter
from os import PathLike
from pathlib import Path
from typing import Any

from irm.bundled import bundled
from irm.errors import InputError
from irm.tables.files import read_toml
from irm.theories.entities import entity_names
from irm.theories.model import (
    TRIAL,
    Atom,
    EntityType,
    Form,
    Law,
    LogicalTheory,
    Ontology,
    Predicate,
)
from irm.theories.parameters import Chance, Parameter, number

FORMAT = 1
MAX_BYTES = 2**20
MAX_PARTS = 200
MAX_UNCERTAIN_LAWS = 6
MAX_INFERRED_COUNT = 50

_NAME = re.compile(r"[^\W\d]\w*")
_NEGATION = re.compile(r"\s*(?:not\s+|[¬!~]\s*)", re.IGNORECASE)
_DISTINCT = re.compile(r"\s*(\w+)\s*(?:!=|≠)\s*(\w+)\s*")
_FORM_KEYS = {
    "bernoulli": ("probability",),
    "noisy-or": ("background", "strengths", "preventers"),
    "by-count": ("probabilities",),
}
Parameters = dict[str, Parameter]


def built_in_theories() -> dict[str, Path]:
    paths = sorted(bundled("schemas").glob("*.toml"), key=lambda path: path.stem)
    return {path.stem: path for path in paths if read_toml(path, MAX_BYTES).get("kind") == "theory"}


def theory_path(source: str | PathLike[str]) -> Path:
    path = Path(source).expanduser()
    if path.is_file():
        return path
    known = built_in_theories()
    if found := known.get(str(source).lower().replace("_", "-")):
        return found
    raise InputError(f"{source} is not a file, nor a built-in theory ({', '.join(known)}).")


def read_theory(source: str | PathLike[str]) -> LogicalTheory:
    path = theory_path(source)
    content = read_toml(path, MAX_BYTES)
    try:
        return _theory(content, path.stem)
    except InputError as fault:
        raise InputError(f"{path}: {fault}") from None


def split_negation(text: str) -> tuple[str, bool]:
    """The statement without its "not", and whether it is asserted."""
    match = _NEGATION.match(text)
    return (text[match.end() :], False) if match else (text, True)


def _table(value: Any, key: str, allowed: Iterable[str] | None = None) -> dict[str, Any]:
    if not isinstance(value, dict) or len(value) > MAX_PARTS:
        raise InputError(f"{key} must be a table of at most {MAX_PARTS} keys, not {value!r:.60}.")
    for name in value:
        if allowed is not None and name not in allowed:
            place = f"{key}.{name}" if key else name
            raise InputError(f"{place} is not a known key. Use {', '.join(allowed)}.")
    return value


def _typed(table: Mapping[str, Any], key: str, name: str, default: Any) -> Any:
    """The value, which must be of the default's type. A list must hold only text."""
    value = table.get(name, default)
    if isinstance(default, list) and isinstance(value, str):
        return [value]
    if type(value) is not type(default) or (
        isinstance(value, list) and not all(isinstance(item, str) for item in value)
    ):
        wanted = {str: "text", bool: "true or false", list: "a list of texts"}[type(default)]
        raise InputError(f"{key}{name} must be {wanted}, not {value!r:.60}.")
    return value


def _theory(content: dict[str, Any], stem: str) -> LogicalTheory:
    if content.get("kind") != "theory":
        hint = " This is a graph schema: use `irm schema`." * (content.get("kind") == "schema")
        raise InputError(f'kind must be "theory", not {content.get("kind")!r:.60}.{hint}')
    version = content.get("format", FORMAT)
    if type(version) is not int or version < 1:
        raise InputError(f"format must be {FORMAT}, not {version!r:.60}.")
    if version > FORMAT:
        raise InputError(f"format {version} is newer than the {FORMAT} that this irm reads.")
    parts = ("parameters", "types", "structural", "causal")
    _table(content, "", ("kind", "format", "name", "description", *parts, "laws"))
    tables = {part: _table(content.get(part, {}), part) for part in parts}
    parameters = {k: Parameter.parse(v, f"parameters.{k}") for k, v in tables["parameters"].items()}
    ontology = _ontology(tables["types"])

    predicates: dict[str, dict[str, Predicate]] = {"structural": {}, "causal": {}}
    for part, read in (("structural", _structural), ("causal", _causal)):
        for signature, body in tables[part].items():
            key = f'{part}."{signature}"'
            predicate = read(_signature(signature, key, ontology), body, key, parameters)
            if predicate.symmetric and (
                len(predicate.types) < 2 or len({*predicate.types[:2]}) > 1
            ):
                raise InputError(f"{key}.symmetric needs the first two arguments of one type.")
            if any(predicate.name.lower() in map(str.lower, seen) for seen in predicates.values()):
                raise InputError(f"{key}: the predicate {predicate.name} is declared twice.")
            predicates[part][predicate.name] = predicate

    listed = content.get("laws")
    if not isinstance(listed, list) or not 1 <= len(listed) <= MAX_PARTS:
        raise InputError(f"laws must be from 1 to {MAX_PARTS} [[laws]] tables.")
    laws = tuple(
        _LawReader(f"laws[{place}]", ontology, **predicates).read(body, parameters)
        for place, body in enumerate(listed, 1)
    )
    if sum(law.chance != Chance(1.0) for law in laws) > MAX_UNCERTAIN_LAWS:
        raise InputError(f"laws: at most {MAX_UNCERTAIN_LAWS} may have a probability other than 1.")
    theory = LogicalTheory(
        _typed(content, "", "name", stem),
        _typed(content, "", "description", ""),
        parameters,
        ontology,
        predicates["structural"],
        _causes_first(predicates["causal"], laws),
        laws,
    )
    theory.check_parameters()
    return theory


def _ontology(tables: dict[str, Any]) -> Ontology:
    types = {}
    for name, body in (tables | {TRIAL: tables.get(TRIAL, {})}).items():
        key = f"types.{name}"
        if not _NAME.fullmatch(name):
            raise InputError(f"{key}: a type's name is one word.")
        _table(body, key, ("count",) if name == TRIAL else ("parent", "count", "entities"))
        parent = _typed(body, f"{key}.", "parent", "") or None
        if parent is not None and (parent not in tables or parent == TRIAL):
            raise InputError(f"{key}.parent: {parent!r} is not a type of entity in [types].")
        if "count" in body and "entities" in body:
            raise InputError(f"{key}: give count or entities, not both.")
        entities, exponent, most = None, EntityType.exponent, EntityType.most
        if isinstance(body.get("count"), dict):
            law = _table(body["count"], f"{key}.count", ["power_law", "most"])
            exponent, most = number(law.get("power_law")), law.get("most", most)
            if type(most) is not int or not 2 <= most <= MAX_INFERRED_COUNT:
                raise InputError(f"{key}.count.most must be from 2 to {MAX_INFERRED_COUNT}.")
            if not 1 < exponent < math.inf:
                raise InputError(f"{key}.count.power_law must be a number above 1.")
        elif "count" in body:
            if type(body["count"]) is not int:
                raise InputError(f"{key}.count must be a whole number or {{ power_law = 2 }}.")
            entities = entity_names(name, body["count"], f"{key}.count")
        elif "entities" in body:
            entities = entity_names(
                name, _typed(body, f"{key}.", "entities", []), f"{key}.entities"
            )
        types[name] = EntityType(parent, entities, exponent, most)
    _in_order({name: [kind.parent] for name, kind in types.items()}, "types: the parents")
    ontology = Ontology(types)
    seen: set[str] = set()
    for name, entities in ontology.declared().items():
        if ontology.leaves(name) != [name]:
            raise InputError(f"types.{name} has subtypes; give them the entities or the count.")
        if twice := seen & {entity.casefold() for entity in entities}:
            raise InputError(f"types.{name}.entities: {min(twice)!r} already has another type.")
        seen |= {entity.casefold() for entity in entities}
    return ontology


def _in_order(before: Mapping[str, Iterable[Any]], what: str) -> list[str]:
    try:
        return list(TopologicalSorter(before).static_order())
    except CycleError as fault:
        raise InputError(f"{what} form a cycle: {' -> '.join(fault.args[1])}.") from None


def _signature(text: str, key: str, ontology: Ontology) -> Atom:
    signature = Atom.parse(text)
    if signature is None:
        raise InputError(f'{key} must be a predicate with its types, such as "Has(Power, Block)".')
    for name in signature.arguments:
        if name not in ontology.types:
            raise InputError(f"{key}: {name!r} is not in [types] ({', '.join(ontology.types)}).")
    return signature


def _structural(signature: Atom, body: Any, key: str, parameters: Parameters) -> Predicate:
    if TRIAL in signature.arguments:
        raise InputError(
            f"{key}: a structural predicate holds on all trials, so it has no {TRIAL}."
        )
    if not isinstance(body, dict):
        return Predicate(*signature, Chance.parse(body, key, parameters))
    _table(body, key, ("probability", "symmetric"))
    chance = Chance.parse(body.get("probability"), f"{key}.probability", parameters)
    return Predicate(*signature, chance, symmetric=_typed(body, f"{key}.", "symmetric", False))


def _causal(signature: Atom, body: Any, key: str, parameters: Parameters) -> Predicate:
    if signature.arguments[-1:] != (TRIAL,) or TRIAL in signature.arguments[:-1]:
        raise InputError(f"{key}: a causal predicate has {TRIAL} once, as its last argument.")
    kind = _typed(_table(body, key), f"{key}.", "form", "").lower()
    if kind not in _FORM_KEYS:
        raise InputError(f"{key}.form must be one of {', '.join(_FORM_KEYS)}, not {kind!r}.")
    _table(body, key, ("form", *_FORM_KEYS[kind], "symmetric", "columns"))

    def chance(value: Any, name: str) -> Chance:
        return Chance.parse(value, f"{key}.{name}", parameters)

    def by_cause(name: str) -> dict[str, Chance]:
        table = _table(body.get(name, {}), f"{key}.{name}")
        return {cause: chance(value, f"{name}.{cause}") for cause, value in table.items()}

    form = None
    if kind == "noisy-or":
        background = chance(body.get("background", 0), "background")
        form = Form(background, by_cause("strengths"), by_cause("preventers"))
    elif kind == "by-count":
        listed = body.get("probabilities")
        if not isinstance(listed, list) or len(listed) < 2:
            raise InputError(f"{key}.probabilities must list P(effect) with 0, 1, 2 ... causes.")
        form = Form(by_count=tuple(chance(value, "probabilities") for value in listed))
    return Predicate(
        signature.predicate,
        signature.arguments[:-1],
        chance(body.get("probability", 0.5), "probability"),
        form,
        _typed(body, f"{key}.", "symmetric", False),
        tuple(_typed(body, f"{key}.", "columns", [])),
    )


def _causes_first(causal: dict[str, Predicate], laws: tuple[Law, ...]) -> dict[str, Predicate]:
    for name, predicate in causal.items():
        if predicate.form:
            key = f'causal."{Atom(name, (*predicate.types, TRIAL))}"'
            for part in ("strengths", "preventers"):
                if unknown := getattr(predicate.form, part).keys() - causal.keys():
                    raise InputError(f"{key}.{part}.{min(unknown)} is not a causal predicate.")
    causes = {n: [law.cause.predicate for law in laws if law.effect.predicate == n] for n in causal}
    return {name: causal[name] for name in _in_order(causes, "laws: within one trial, the causes")}


class _LawReader:
    def __init__(
        self,
        key: str,
        ontology: Ontology,
        structural: dict[str, Predicate],
        causal: dict[str, Predicate],
    ) -> None:
        self.key, self.ontology, self.structural, self.causal = key, ontology, structural, causal
        self.variables: dict[str, str] = {}

    def read(self, body: Any, parameters: Parameters) -> Law:
        _table(body, self.key, ("if", "cause", "effect", "probability"))
        cause, effect = (self._atom(body.get(part), part) for part in ("cause", "effect"))
        if cause.arguments[-1] != effect.arguments[-1]:
            raise InputError(f"{self.key}.effect must be on the same trial as the cause.")
        conditions, distinct = [], []
        for text in _typed(body, f"{self.key}.", "if", []):
            if match := _DISTINCT.fullmatch(text):
                distinct.append((match[1], match[2]))
            else:
                statement, wanted = split_negation(text)
                conditions.append((self._atom(statement, "if"), wanted))
        del self.variables[cause.arguments[-1]]
        if unknown := {name for pair in distinct for name in pair} - self.variables.keys():
            raise InputError(f"{self.key}.if: the variable {min(unknown)} is in no predicate.")
        form = self.causal[effect.predicate].form
        if form is None:
            raise InputError(
                f"{self.key}.effect: {effect.predicate} has the form bernoulli, which takes no "
                "causes. Give it the form noisy-or or by-count."
            )
        if not form.by_count and cause.predicate not in form.strengths | form.preventers:
            raise InputError(
                f"{self.key}.cause: {cause.predicate} is in neither the strengths nor the "
                f"preventers of {effect.predicate}."
            )
        cause, effect = (Atom(name, arguments[:-1]) for name, arguments in (cause, effect))
        chance = Chance.parse(body.get("probability", 1), f"{self.key}.probability", parameters)
        return Law(tuple(conditions), tuple(distinct), cause, effect, chance, self.variables)

    def _atom(self, text: Any, part: str) -> Atom:
        key, atom = f"{self.key}.{part}", Atom.parse(text)
        kind, known = ("structural", self.structural) if part == "if" else ("causal", self.causal)
        if atom is None or any("(" in argument for argument in atom.arguments):
            raise InputError(f'{key} must be one statement such as "Has(P, O)", not {text!r:.60}.')
        if atom.predicate not in known:
            raise InputError(
                f"{key}: {atom.predicate} is not a {kind} predicate ({', '.join(known)})."
            )
        types = known[atom.predicate].types + ((TRIAL,) if kind == "causal" else ())
        if len(atom.arguments) != len(types):
            raise InputError(f"{key}: {atom} does not fit {Atom(atom.predicate, types)}.")
        if len(set(atom.arguments)) < len(types):
            raise InputError(f"{key}: {atom} names one thing twice.")
        for argument, wanted in zip(atom.arguments, types, strict=True):
            self._bind(argument, wanted, f"{key}: in {atom}, {argument}")
        return atom

    def _bind(self, argument: str, wanted: str, where: str) -> None:
        """A variable takes the narrowest of the types that it is used at."""
        if wanted != TRIAL and argument in self.ontology.members(wanted, self.ontology.declared()):
            return
        if not (_NAME.fullmatch(argument) and argument[0].isupper()):
            raise InputError(
                f"{where} is neither a variable, which starts with a capital, nor a {wanted} "
                "named in [types]."
            )
        earlier = self.variables.setdefault(argument, wanted)
        if earlier in self.ontology.lineage(wanted):
            self.variables[argument] = wanted
        elif wanted not in self.ontology.lineage(earlier):
            raise InputError(f"{where} must be a {wanted}, but elsewhere it is a {earlier}.")

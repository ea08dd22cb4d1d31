"""JSON Schema to the type model.

A type takes over a keyword only where it checks exactly what the keyword does. Every other keyword
stays with the type, for a validator.
"""

from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any, TypeVar

from mbsnap.errors import MbsnapError
from mbsnap.formats import embedded
from mbsnap.schema import deltas
from mbsnap.schema.containers import implied_keywords, item_of
from mbsnap.schema.limits import with_limits
from mbsnap.schema.store import read_builtin, read_schema
from mbsnap.schema.vocabulary import NEVER_SAVED, assertions, check_keywords, target_of
from mbsnap.values.declared import (
    OPEN,
    UNKNOWN,
    ArrayType,
    EnumType,
    InstancedType,
    Kind,
    MapType,
    Member,
    OptionalType,
    ScalarType,
    StructType,
    Type,
)
from mbsnap.values.model import Value
from mbsnap.values.wire import FIXED_ARRAY, short_type_name

_KINDS: dict[str, Kind] = {
    **dict.fromkeys(
        ("FName", "object", "soft-object", "FSoftObjectPath", "FSoftClassPath"), "name"
    ),
    "FGuid": "name",
    "float": "float",
    "FText": "other",
}
_JSON_KINDS: dict[str, Kind] = {
    "boolean": "bool", "integer": "int", "number": "double", "string": "string",
}  # fmt: skip
_NEVER_SAVED = tuple(f"x-unreal-{flag}" for flag in NEVER_SAVED)
_OPTIONAL = (*_NEVER_SAVED, "x-unreal-editor-only")
_DEFINITIONS = "#/$defs/"

Json = dict[str, Any]
T = TypeVar("T", bound=Type)


def load_schema(path: str | None = None, limits_file: str | None = None) -> "Schema":
    """Return the built-in definitions, replaced by those in the file, with any limits added."""
    if not (path or limits_file):
        return _builtin()
    return Schema(read_schema(path) if path else {}, path or "", limits_file)


@lru_cache
def _builtin() -> "Schema":
    return Schema({}, "")


class Schema:
    def __init__(self, document: dict[str, Any], file: str, limits_file: str | None = None) -> None:
        self.file, self.limits_file = file, limits_file
        self.definitions: dict[str, Any] = read_builtin()["$defs"]
        for name, node in document.get("$defs", {}).items():
            if name not in self.definitions or not _is_undefined(node):
                self.definitions[name] = node
        self.own = {
            name for name, node in document.get("$defs", {}).items() if not _is_undefined(node)
        }
        own = {key: value for key, value in document.items() if key not in ("$id", "$schema")}
        self.document = own | {"$defs": self.definitions}
        check_keywords(own if file else {}, self.document, file)
        if limits_file:
            self.document = with_limits(self.document, limits_file)
            self.definitions = self.document["$defs"]
        self._types: dict[str, Type] = {}  # by reference
        self._by_path: dict[str, Type] = {}
        self._resolving: set[str] = set()
        self._specialised: list[tuple[Member, Json]] = []
        self._by_reflected_name = {name[1:].lower(): name for name in self.definitions}
        self.root = self._settled(self._referred("#")) if assertions(document) else None

    @cached_property
    def unreflected(self) -> bool:
        """Whether it knows of any member that is in no dump."""
        nodes = self.definitions.values()
        return any(isinstance(node, dict) and node.get("x-unreal-unreflected") for node in nodes)

    @cached_property
    def without_package(self) -> list[str]:
        """The user's types from headers that lie in no module, as tags name them."""
        nodes = {name: self.definitions[name] for name in self.own}
        generated = (
            name
            for name, node in nodes.items()
            if isinstance(node, dict) and "x-unreal-kind" in node
        )
        return [
            name if name[:1] == "E" else name[1:]
            for name in generated
            if "x-unreal-package" not in nodes[name]
        ]

    @cached_property
    def identities(self) -> list[str]:
        """The names of the members that identify records."""
        nodes = [node for node in self.definitions.values() if isinstance(node, dict)]
        return sorted({node["x-unreal-identity"] for node in nodes if "x-unreal-identity" in node})

    def named(self, name: str) -> Type:
        return self._settled(
            self._referred(_DEFINITIONS + name.replace("~", "~0").replace("/", "~1"))
        )

    def instanced(self, path: str) -> Type:
        """The struct that a path such as /Script/Game.Health names, if the schema has it."""
        if path not in self._by_path:
            name = self._by_reflected_name.get(short_type_name(path).lower())
            found = self.named(name) if name else OPEN
            self._by_path[path] = found if isinstance(found, StructType) else OPEN
        return self._by_path[path]

    def saves(self, struct: Type, key: str) -> bool:
        """Whether the struct declares this member, and a current file may hold a value of it."""
        member = struct.member(key)
        if not (member and member.name):
            return False
        node = self.definitions.get(struct.name, {}).get("properties", {}).get(member.name)
        return not (isinstance(node, dict) and any(map(node.get, _NEVER_SAVED)))

    def may_imply(self, word: str) -> bool:
        """Whether a path can hold this lower-case word although the file's bytes do not."""
        members = (
            name
            for node in self.definitions.values()
            if isinstance(node, dict)
            for name in node.get("properties", ())
        )
        return any(word in name.lower() for name in (*members, *embedded.IMPLIED_NAMES))

    decode = staticmethod(embedded.decode)

    def whole(self, value: Value, declared: Type) -> Value:
        return deltas.whole(value, declared, self)

    def _settled(self, result: Type) -> Type:
        """Hand each owner's defaults down, now that every struct has all its members."""
        while self._specialised:
            member, defaults = self._specialised.pop(0)
            try:
                member.type = _with_defaults(member.type, defaults)
            except RecursionError:
                raise MbsnapError(f"{member.type.name} contains itself", self.file) from None
        return result

    def _referred(self, reference: str) -> Type:
        if reference not in self._types:
            if reference in self._resolving:
                raise MbsnapError(f"{reference} refers to itself", self.file)
            self._resolving.add(reference)
            self._types[reference] = self._type(target_of(reference, self.document), reference)
            self._resolving.remove(reference)
        return self._types[reference]

    def _type(self, node: Json | bool, reference: str = "") -> Type:
        if not isinstance(node, dict):
            return OPEN if node else Type(keywords={"not": {}})
        name = reference.removeprefix(_DEFINITIONS) if reference.startswith(_DEFINITIONS) else ""
        unreal, kind, keywords = node.get("x-unreal-type", ""), node.get("type"), assertions(node)
        if "$ref" in node:
            found = self._referred(node["$ref"])
            if unreal == "TEnumAsByte" and isinstance(found, EnumType):
                found = replace(found, as_byte=True)
            beside = _remaining(keywords, "$ref")
            if (
                beside and node["$ref"] in self._resolving
            ):  # it is not whole yet, so cannot be copied
                return Type(keywords=keywords)
            return found.with_keywords(beside)
        if node.get("x-unreal-kind") == "enum":
            return _enum(node, name)
        keywords = _remaining(keywords, *implied_keywords(node))
        if unreal == "FInstancedStruct":
            return InstancedType(unreal, keywords)
        if unreal == "TMap":
            entries = MapType(unreal, keywords)
            self._register(reference, entries).key = self._type(node.get("x-unreal-key", {}))
            entries.value = self._type(item_of(node))
            return entries
        if unreal == "TOptional":
            self._register(reference, optional := OptionalType(unreal, keywords))
            optional.item = self._type(item_of(node))
            return optional
        if unreal in ("TArray", "TSet", FIXED_ARRAY) or (
            "properties" not in node and (kind == "array" or "items" in node)
        ):
            return self._array(node, reference, keywords)
        if "properties" in node or kind == "object":
            return self._struct(node, name, reference)
        if kind is None:
            return Type(name or unreal, keywords)
        scalar = _KINDS.get(unreal) or _JSON_KINDS.get(str(kind), "other")
        return ScalarType(unreal or str(kind), keywords, scalar, self._labels(node))

    def _register(self, reference: str, type_: T) -> T:
        """Before its parts, which may lead back to it."""
        if reference:
            self._types[reference] = type_
        return type_

    def _array(self, node: Json, reference: str, keywords: Json) -> ArrayType:
        strict, is_uniform = (
            "type" in implied_keywords(node) or node.get("type") == "array",
            "prefixItems" not in node,
        )
        taken = ["type"] if strict else []
        taken += ["items"] if is_uniform and "x-unreal-item" not in node else []
        array = ArrayType(
            node.get("x-unreal-type", "TArray"), _remaining(keywords, *taken), strict=strict
        )
        self._register(reference, array).item = self._type(item_of(node)) if is_uniform else OPEN
        return array

    def _labels(self, node: dict[str, Any]) -> dict[int, str]:
        held = self.definitions.get(node.get("x-unreal-enum", ""), {}).get("x-unreal-values", {})
        labels = {number: name for name, number in reversed(held.items()) if number is not None}
        return labels or {int(key): name for key, name in node.get("x-unreal-labels", {}).items()}

    def _struct(self, node: Json, name: str, reference: str) -> StructType:
        strict, has_patterns = node.get("type") == "object", "patternProperties" in node
        others = True if has_patterns else node.get("additionalProperties", True)
        taken = ["required", "properties", *(["type"] if strict else [])]
        keywords = _remaining(
            assertions(node), *taken, *([] if has_patterns else ["additionalProperties"])
        )
        if "additionalProperties" in keywords:  # which must still know the declared members
            keywords.setdefault("properties", dict.fromkeys(node.get("properties", ()), True))
        says_more = "additionalProperties" in node or has_patterns or "properties" not in node
        struct = StructType(
            name,
            keywords,
            strict=strict,
            identity=node.get("x-unreal-identity", ""),
            package=node.get("x-unreal-package", ""),
            bases=tuple(node.get("x-unreal-bases", ())),
            native=node.get("x-unreal-native", False),
            open=others is not False and node.get("x-unreal-open", says_more),
            closed=others is False,
            is_generated="x-unreal-kind" in node,
            unreflected=tuple(node.get("x-unreal-unreflected", ())),
        )
        self._register(reference, struct).others = self._type(others or True)
        required, properties = node.get("required", ()), node.get("properties", {})
        for key in dict.fromkeys([*properties, *required]):
            child = properties.get(key, others)
            notes = child if isinstance(child, dict) else {}
            member = Member(key, self._type(child), required=key in required)
            if struct.native and isinstance(member.type, ScalarType) and member.type.kind == "bool":
                member.type = replace(member.type, kind="flag")
            member.default = notes.get("default", UNKNOWN)
            member.optional = any(map(notes.get, _OPTIONAL)) or type(member.type) is OptionalType
            member.refilled = notes.get("x-unreal-refilled", False)
            if isinstance(
                inner := notes.get("default", notes.get("x-unreal-partial-default")), dict
            ):
                self._specialised.append((member, inner))
            struct.members[key.lower()] = member
        return struct


def _remaining(keywords: Json, *taken: str) -> Json:
    """What is left for a validator. An unevaluated keyword must see all the others."""
    if keywords.keys() & {"unevaluatedProperties", "unevaluatedItems"}:
        return keywords
    return {keyword: value for keyword, value in keywords.items() if keyword not in taken}


def _enum(node: Json, name: str) -> EnumType:
    return EnumType(
        name,
        assertions(node),
        values=node.get("x-unreal-values", {}),
        package=node.get("x-unreal-package", ""),
        underlying=node.get("x-unreal-underlying") or "uint8",
        is_flags=node.get("x-unreal-flags", False),
        scoped=not node.get("x-unreal-unscoped"),
    )


def _is_undefined(node: Any) -> bool:
    return isinstance(node, dict) and node.get("x-unreal-kind") == "unknown"


def _with_defaults(struct: Type, defaults: dict[str, Any]) -> Type:
    """The struct as one owner initialises it."""
    if not isinstance(struct, StructType):
        return struct
    members = {}
    for key, member in struct.members.items():
        default = defaults.get(member.name, member.default if member.optional else UNKNOWN)
        inner = _with_defaults(member.type, default if isinstance(default, dict) else {})
        partial = isinstance(inner, StructType) and any(
            one.default is UNKNOWN and not one.optional for one in inner.members.values()
        )
        members[key] = replace(member, type=inner, default=UNKNOWN if partial else default)
    return replace(struct, members=members)

"""JSON Schema to the type model."""

from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any

from mbsnap.errors import MbsnapError, suggestion
from mbsnap.schema import embedded
from mbsnap.schema.store import read_builtin, read_schema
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
from mbsnap.values.wire import short_type_name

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
_ANNOTATIONS = {
    "default",
    "description",
    "title",
    "examples",
    "$comment",
    "$defs",
    "$schema",
    "$id",
}
_MODELLED = {"type", "properties", "required", "items", "$ref"}
_OPTIONAL = ("x-unreal-transient", "x-unreal-deprecated", "x-unreal-editor-only")
_DEFINITIONS = "#/$defs/"


def load_schema(path: str | None = None) -> "Schema":
    """The built-in definitions, replaced by those in the file where it has them."""
    return Schema(read_schema(path), path) if path else _builtin()


@lru_cache
def _builtin() -> "Schema":
    return Schema({}, "")


class Schema:
    def __init__(self, document: dict[str, Any], file: str) -> None:
        self.file = file
        self.definitions: dict[str, Any] = read_builtin()["$defs"]
        for name, node in document.get("$defs", {}).items():
            if name not in self.definitions or not _is_undefined(node):
                self.definitions[name] = node
        self._types: dict[str, Type] = {}
        self._by_path: dict[str, Type] = {}
        self._resolving: set[str] = set()
        self._specialised: list[tuple[Member, dict[str, Any]]] = []
        self._by_reflected_name = {name[1:].lower(): name for name in self.definitions}
        rooted = "$ref" in document or "properties" in document
        self.root = self._settled(self._type(document)) if rooted else None

    @cached_property
    def identities(self) -> list[str]:
        """The names of the members that identify records."""
        nodes = [node for node in self.definitions.values() if isinstance(node, dict)]
        return sorted({node["x-unreal-identity"] for node in nodes if "x-unreal-identity" in node})

    def named(self, name: str) -> Type:
        return self._settled(self._definition(name))

    def instanced(self, path: str) -> Type:
        """The struct that a path such as /Script/Game.Health names, if the schema has it."""
        if path not in self._by_path:
            name = self._by_reflected_name.get(short_type_name(path).lower())
            found = self.named(name) if name else OPEN
            self._by_path[path] = found if isinstance(found, StructType) else OPEN
        return self._by_path[path]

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

    def _settled(self, result: Type) -> Type:
        """Hand each owner's defaults down, now that every struct has all its members."""
        while self._specialised:
            member, defaults = self._specialised.pop(0)
            try:
                member.type = _with_defaults(member.type, defaults)
            except RecursionError:
                raise MbsnapError(f"{member.type.name} contains itself", self.file) from None
        return result

    def _definition(self, name: str) -> Type:
        if name not in self._types:
            if name not in self.definitions or name in self._resolving:
                cause = "refers to itself" if name in self._resolving else "is not defined"
                near = suggestion(name, self.definitions.keys() - {name})
                raise MbsnapError(f"{_DEFINITIONS}{name} {cause}{near}", self.file)
            self._resolving.add(name)
            self._types[name] = self._type(self.definitions[name], name)
        return self._types[name]

    def _type(self, node: Any, name: str = "") -> Type:
        if not isinstance(node, dict):
            return OPEN if node else Type(keywords={"not": {}})
        unreal, kind = node.get("x-unreal-type", ""), node.get("type")
        keywords = {
            keyword: value
            for keyword, value in node.items()
            if keyword not in _ANNOTATIONS and not keyword.startswith("x-")
        }
        rest = {keyword: value for keyword, value in keywords.items() if keyword not in _MODELLED}
        if "$ref" in node:
            return self._reference(node["$ref"], unreal, rest)
        if node.get("x-unreal-kind") == "enum":
            values = node.get("x-unreal-values", {})
            package, underlying = node.get("x-unreal-package", ""), node.get("x-unreal-underlying")
            scoped = not node.get("x-unreal-unscoped")
            return EnumType(
                name,
                keywords,
                values=values,
                package=package,
                underlying=underlying or "uint8",
                scoped=scoped,
            )
        if unreal == "TMap":
            key, value = node.get("x-unreal-key", {}), rest.pop("additionalProperties", {})
            return MapType(unreal, rest, self._type(key), self._type(value))
        if unreal == "TOptional":
            return OptionalType(unreal, rest, self._type(node.get("x-unreal-item", {})))
        if unreal == "FInstancedStruct":
            return InstancedType(unreal, rest)
        if "properties" in node or kind == "object":
            return self._struct(node, name, rest)
        if "items" in node or kind == "array":
            return ArrayType(unreal or "TArray", rest, self._type(node.get("items", {})))
        if kind is None:
            return Type(name or unreal, keywords)
        scalar = _KINDS.get(unreal) or _JSON_KINDS.get(str(kind), "other")
        return ScalarType(unreal or str(kind), keywords, scalar, self._labels(node))

    def _reference(self, target: str, unreal: str, keywords: dict[str, Any]) -> Type:
        if not target.startswith(_DEFINITIONS):
            raise MbsnapError(f"$ref {target} is not followed; use {_DEFINITIONS}NAME", self.file)
        found = self._definition(target.removeprefix(_DEFINITIONS))
        if unreal == "TEnumAsByte" and isinstance(found, EnumType):
            found = replace(found, as_byte=True)
        return replace(found, keywords=found.keywords | keywords) if keywords else found

    def _labels(self, node: dict[str, Any]) -> dict[int, str]:
        held = self.definitions.get(node.get("x-unreal-enum", ""), {}).get("x-unreal-values", {})
        labels = {number: name for name, number in reversed(held.items()) if number is not None}
        return labels or {int(key): name for key, name in node.get("x-unreal-labels", {}).items()}

    def _struct(self, node: dict[str, Any], name: str, keywords: dict[str, Any]) -> StructType:
        struct = StructType(
            name,
            keywords,
            identity=node.get("x-unreal-identity", ""),
            package=node.get("x-unreal-package", ""),
            bases=tuple(node.get("x-unreal-bases", ())),
            native=node.get("x-unreal-native", False),
            open=node.get("x-unreal-open", "properties" not in node),
        )
        if name:
            self._types[name] = struct  # before its members, which may lead back to it
        required, properties = node.get("required", ()), node.get("properties", {})
        for key in dict.fromkeys([*properties, *required]):
            child = properties.get(key, True)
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

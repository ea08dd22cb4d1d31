"""The schema that a run works with: the built-in definitions, the user's, and their limits."""

from collections.abc import Iterator
from functools import cached_property, lru_cache

from mbsnap.formats import embedded
from mbsnap.schema import deltas
from mbsnap.schema.limits import with_limits
from mbsnap.schema.store import read_builtin, read_schema
from mbsnap.schema.type_reader import TypeReader
from mbsnap.schema.vocabulary import NEVER_SAVED, Json, assertions, check_keywords, without
from mbsnap.values.declared import OPEN, StructType, Type
from mbsnap.values.model import Value
from mbsnap.values.wire import short_type_name

_NEVER_SAVED_FLAGS = tuple(f"x-unreal-{flag}" for flag in NEVER_SAVED)


def load_schema(path: str | None = None, limits_file: str | None = None) -> "Schema":
    """Return the built-in definitions, replaced by those in the file, with any limits added."""
    if not (path or limits_file):
        return _builtin()
    return Schema(read_schema(path) if path else {}, path or "", limits_file)


@lru_cache
def _builtin() -> "Schema":
    """Return the schema of a run that names none, which has only the built-in definitions."""
    return Schema({}, "")


class Schema:
    """The types that snapshots are read with, and facts about them as a whole."""

    def __init__(self, document: Json, file: str, limits_file: str | None = None) -> None:
        """Lay the user's JSON Schema `document`, from `file`, over the built-in definitions.

        Both are empty if the user gave none. Raise if a keyword or a limit cannot be applied.
        """
        self.file, self.limits_file = file, limits_file
        self.definitions: Json = read_builtin()["$defs"]
        self.own: set[str] = set()  # the types that the user's file defines
        for name, node in document.get("$defs", {}).items():
            if _is_undefined(node):
                self.definitions.setdefault(name, node)
            else:
                self.definitions[name] = node
                self.own.add(name)
        users_part = without(document, "$id", "$schema")
        self.document = users_part | {"$defs": self.definitions}
        if file:
            check_keywords(users_part, self.document, file)
        if limits_file:
            self.document = with_limits(self.document, limits_file)
            self.definitions = self.document["$defs"]
        self._reader = TypeReader(self.document, file)
        self._by_path: dict[str, Type] = {}
        # Files name a struct without its C++ prefix, and in any letter case.
        self._by_reflected_name = {name[1:].lower(): name for name in self.definitions}
        self.root = self._reader.root() if assertions(document) else None  # a whole file's type

    def _nodes(self) -> Iterator[Json]:
        """Return the definitions, except any that is only `true` or `false`."""
        return (node for node in self.definitions.values() if isinstance(node, dict))

    @cached_property
    def unreflected(self) -> bool:
        """Return whether any type has data members without UPROPERTY, which no snapshot shows."""
        return any(node.get("x-unreal-unreflected") for node in self._nodes())

    @cached_property
    def without_package(self) -> list[str]:
        """Return the user's generated types whose headers lie in no module, as files name them.

        Their package is unknown. A file names an enum with its E, and any other without a prefix.
        """
        names = []
        for name in self.own:
            node = self.definitions[name]
            is_generated = isinstance(node, dict) and "x-unreal-kind" in node
            if is_generated and "x-unreal-package" not in node:
                names.append(name if name.startswith("E") else name[1:])
        return names

    @cached_property
    def identities(self) -> list[str]:
        """Return the names of the members that identify records, such as UniqueID, sorted."""
        keyword = "x-unreal-identity"
        return sorted({node[keyword] for node in self._nodes() if keyword in node})

    def named(self, name: str) -> Type:
        """Return the type with a C++ name such as FUnit, which must be among the definitions."""
        return self._reader.named(name)

    def instanced(self, path: str) -> Type:
        """Return the struct that a path such as /Script/Game.Health names, or OPEN if unknown."""
        if path not in self._by_path:
            name = self._by_reflected_name.get(short_type_name(path).lower())
            type_ = self.named(name) if name else OPEN
            self._by_path[path] = type_ if isinstance(type_, StructType) else OPEN
        return self._by_path[path]

    def saves(self, struct: Type, key: str) -> bool:
        """Return whether a struct declares the member `key`, and Unreal writes it to files."""
        member = struct.member(key)
        if not (member and member.name):
            return False
        node = self.definitions.get(struct.name, {}).get("properties", {}).get(member.name)
        return not (isinstance(node, dict) and any(map(node.get, _NEVER_SAVED_FLAGS)))

    def may_imply(self, word: str) -> bool:
        """Return whether a path can hold this lower-case word although a file's bytes do not.

        That is so for a member that a file omits at its default, or that is saved without a name.
        """
        members = (name for node in self._nodes() for name in node.get("properties", ()))
        return any(word in name.lower() for name in (*members, *embedded.IMPLIED_NAMES))

    # `values` cannot import `formats`, so it reaches this function through the schema.
    decode = staticmethod(embedded.decode)

    def whole(self, value: Value, declared: Type) -> Value:
        """Return the map or set that results when a save's change is applied to its default."""
        return deltas.whole(value, declared, self)


def _is_undefined(node: Json | bool) -> bool:
    """Return whether a definition only stands for a type that the generator's sources lacked."""
    return isinstance(node, dict) and node.get("x-unreal-kind") == "unknown"

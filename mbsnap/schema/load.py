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
    """Return the schema with which a run reads snapshots: mbsnap's built-in types, and the user's.

    The types in the JSON Schema at `path` replace built-in ones of the same name. `limits_file`
    adds a project's own checks, such as a maximum. Either is None if the user gave none.
    """
    if not (path or limits_file):
        return _builtin()
    return Schema(read_schema(path) if path else {}, path or "", limits_file)


@lru_cache
def _builtin() -> "Schema":
    """Return the schema to read snapshots with when the user supplies none.

    It has only the types that mbsnap ships, and is cached so that they are loaded once.
    """
    return Schema({}, "")


class Schema:
    """The types that snapshots are read with, and facts about them as a whole."""

    def __init__(self, document: Json, file: str, limits_file: str | None = None) -> None:
        """Lay the user's JSON Schema `document`, from `file`, over mbsnap's built-in types.

        Both are empty if the user gave none. `limits_file` adds a project's own checks, such as a
        maximum. Raise if any keyword cannot be applied, so that none is silently ignored.
        """
        self.file, self.limits_file = file, limits_file
        self.definitions: Json = read_builtin()["$defs"]
        self.own: set[str] = set()  # the types that the user's file defines
        for name, node in document.get("$defs", {}).items():
            # A placeholder for a type that the C++ lacked must not replace a built-in type.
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
        """Return the JSON Schema object of each defined type, for searches across all types.

        A definition that is only `true` or `false` has no keywords to search, and is left out.
        """
        return (node for node in self.definitions.values() if isinstance(node, dict))

    @cached_property
    def unreflected(self) -> bool:
        """Return whether any type has data members without UPROPERTY, which no snapshot shows.

        If so, reports must warn that snapshots which look equal may hide different state.
        """
        return any(node.get("x-unreal-unreflected") for node in self._nodes())

    @cached_property
    def without_package(self) -> list[str]:
        """Return the names of the user's types whose Unreal package is unknown.

        A package, such as /Script/Game, is named after a module, and these types were generated
        from C++ headers that lay in no module. Callers learn the package from a snapshot that names
        one of the types. So the names are spelled as in snapshots: FUnit is Unit, but an enum keeps
        its E.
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
        """Return the sorted names of the members that the schema marks as ids, such as UniqueID.

        With these, an item in a list is known by its id, as in Units[UniqueID=8], and not by
        position.
        """
        keyword = "x-unreal-identity"
        return sorted({node[keyword] for node in self._nodes() if keyword in node})

    def named(self, name: str) -> Type:
        """Return the type with a C++ name such as FUnit, with which to read and check its values.

        The schema must define that name.
        """
        return self._reader.named(name)

    def instanced(self, path: str) -> Type:
        """Return the schema's struct for a type path from a snapshot, such as /Script/Game.Health.

        An FInstancedStruct may hold any struct, and says which by such a path. If the schema has no
        such struct, return OPEN, the type that admits any value.
        """
        if path not in self._by_path:
            name = self._by_reflected_name.get(short_type_name(path).lower())
            type_ = self.named(name) if name else OPEN
            self._by_path[path] = type_ if isinstance(type_, StructType) else OPEN
        return self._by_path[path]

    def saves(self, struct: Type, key: str) -> bool:
        """Return whether a struct declares the member `key`, and Unreal writes it to files.

        It does not write a transient or deprecated one, say. `migrate`, which updates old files,
        asks this to tell a member that current files still have from a leftover.
        """
        member = struct.member(key)
        # A member without a name is one that mbsnap made up, and that no schema declares.
        if not (member and member.name):
            return False
        node = self.definitions.get(struct.name, {}).get("properties", {}).get(member.name)
        return not (isinstance(node, dict) and any(map(node.get, _NEVER_SAVED_FLAGS)))

    def may_imply(self, word: str) -> bool:
        """Return whether a member with `word` in its name may exist unnamed in a file.

        A file may omit a member at its default, or save it without a name, as with a vector's X.
        mbsnap takes a user's path to match nothing if a word of the path is nowhere in the file's
        bytes. It must leave out of that test any word for which this returns True. `word` is in
        lower case.
        """
        members = (name for node in self._nodes() for name in node.get("properties", ()))
        return any(word in name.lower() for name in (*members, *embedded.IMPLIED_NAMES))

    # `values` cannot import `formats`, so it reaches this function through the schema.
    decode = staticmethod(embedded.decode)

    def whole(self, value: Value, declared: Type) -> Value:
        """Return the full map or set that the game holds after loading `value` from a save.

        A save game holds only a change to the container's default, but users want to see the
        result. `declared` is the container's type in this schema, and carries that default. A value
        that is no such change comes back as it is.
        """
        return deltas.whole(value, declared, self)


def _is_undefined(node: Json | bool) -> bool:
    """Return whether a type's JSON Schema `node` is only a placeholder for one that the C++ lacked.

    Such a placeholder must not replace mbsnap's built-in definition of the same name.
    """
    return isinstance(node, dict) and node.get("x-unreal-kind") == "unknown"

"""A project's own limits, which lie in a file beside the schema and so survive its regeneration.

The file has the schema's shape, and only the keywords to add:

    {"$defs": {"FUnit": {"properties": {"Ammo": {"maximum": 99}}}}}

A limit that would check nothing, as after its member was renamed, is an error.
"""

import json
from collections.abc import Collection
from typing import Any

from mbsnap.errors import MbsnapError, suggestion
from mbsnap.schema.store import read_schema
from mbsnap.schema.vocabulary import (
    Json,
    assertions,
    check_keywords,
    is_keyword,
    ref_target,
    without,
)

_EXAMPLE = '{"$defs": {"FUnit": {"properties": {"Ammo": {"maximum": 99}}}}}'
# Limits under these keywords add to the schema of a container's items or keys.
_HOLD_A_SCHEMA = ("items", "additionalProperties", "x-unreal-item", "x-unreal-key")


def read_limits(file: str) -> Json:
    """Return the JSON in a file of limits: the checks, such as a maximum, that a project adds.

    They lie outside the schema so as to survive its regeneration. Raise unless the file is itself a
    JSON Schema, with finite numbers.
    """
    limits = read_schema(file, advice=f"write limits as in {_EXAMPLE}")
    try:
        json.dumps(limits, allow_nan=False)
    except ValueError:  # or a validator would blame the schema for it
        raise MbsnapError("a limit is NaN or infinite; write a finite number", file) from None
    return without(limits, "$schema")


def with_limits(schema: Json, file: str) -> Json:
    """Return a copy of a JSON Schema with a project's own checks, such as a maximum, added.

    They lie in a separate `file` of the schema's shape, so as to survive its regeneration. Raise if
    one would check nothing, as after its member was renamed.
    """
    limits = read_limits(file)
    check_keywords(limits, schema, file)
    merger = _Merger(schema["$defs"], file)
    for name, of_type in limits.get("$defs", {}).items():
        merger.add_to_type(name, of_type, f"#/$defs/{name}")
    merger.require_keywords(limits, "#")
    # Checks at the file's top level are for the root, the type of a whole snapshot.
    if of_root := assertions(limits):
        if not assertions(schema):
            cause = "the schema has no root for these keywords; put them under $defs and a type"
            raise MbsnapError(cause, file, "#")
        if ref_target(schema) in merger.definitions:
            merger.add_to_type(ref_target(schema), of_root, "#")
        else:
            schema = merger.merged(schema, of_root, "#")
    return schema | {"$defs": merger.definitions}


class _Merger:
    """Adds limits to a copy of a schema's definitions, and refuses any that would check nothing."""

    def __init__(self, definitions: Json, file: str) -> None:
        """Prepare to add a project's own checks, such as a maximum, to a schema's types.

        `definitions` is the schema's `$defs`, which is copied. `file` holds the checks, and errors
        name it.
        """
        self.definitions = dict(definitions)
        self._file = file

    def add_to_type(self, name: str, limits: Json | bool, pointer: str) -> None:
        """Add `limits`, a project's own JSON Schema checks, to the definition of the type `name`.

        Those on members also go to the types derived from it. Raise if there is no such type.
        `pointer` is where the limits lie in their file, for errors.
        """
        self._require_known(name, self.definitions, "type", pointer)
        self.definitions[name] = self.merged(self.definitions[name], limits, pointer)
        if not (isinstance(limits, dict) and "properties" in limits):
            return
        # A derived struct has its own copy of each inherited member.
        inherited = {"properties": limits["properties"]}
        for derived, definition in self.definitions.items():
            if isinstance(definition, dict) and name in definition.get("x-unreal-bases", ()):
                self.definitions[derived] = self.merged(definition, inherited, pointer)

    def merged(self, node: Json | bool, limits: Json | bool, pointer: str) -> Any:
        """Return a copy of a JSON Schema `node` with `limits`, a project's own checks, added.

        Either may be a boolean schema: True admits any value, and False none. Raise if a limit
        names a member that does not exist. `pointer` is where the limits lie in their file, for
        errors.
        """
        if not isinstance(limits, dict):
            return node if limits else False
        self.require_keywords(limits, pointer)
        if node is False:
            return False
        result = dict(node) if isinstance(node, dict) else {}
        if members := self._members_of(result):
            for name in [*limits.get("properties", ()), *limits.get("required", ())]:
                self._require_known(name, members, "member", pointer)
        for keyword, limit in limits.items():
            result[keyword] = self._merged_keyword(result, keyword, limit, f"{pointer}/{keyword}")
        return result

    def _merged_keyword(self, node: Json, keyword: str, limit: Any, pointer: str) -> Any:
        """Return the value of a `keyword` in a JSON Schema `node`, with a user's `limit` added.

        `limit` is that keyword's value in the project's file of extra checks, and `pointer` its
        JSON pointer there, for errors. Limits on members or items, and `required`, add to the
        node's. Any other replaces it.
        """
        if keyword == "properties":
            members = dict(node.get(keyword, {}))
            for name, of_member in limit.items():
                members[name] = self.merged(members.get(name, True), of_member, f"{pointer}/{name}")
            return members
        if keyword in _HOLD_A_SCHEMA and keyword in node:
            return self.merged(node[keyword], limit, pointer)
        if keyword == "required":
            return list(dict.fromkeys([*node.get(keyword, ()), *limit]))
        return limit

    def require_keywords(self, limits: Json, pointer: str) -> None:
        """Raise if a project's own checks, `limits`, have a key that is no JSON Schema keyword.

        A member's name written outside "properties", for one, would silently check nothing.
        `pointer` is the JSON pointer to the checks in their file, for the error.
        """
        for keyword in limits:
            if not is_keyword(keyword):
                cause = f"{keyword} is no keyword, and would check nothing"
                raise MbsnapError(f"{cause}; write limits as in {_EXAMPLE}", self._file, pointer)

    def _members_of(self, node: Json) -> Collection[str]:
        """Return the member names of the struct that a JSON Schema `node` describes or refers to.

        A user's check on any other name can then be refused as a mistake. Return () if it is no
        struct, or may have members that the schema does not list.
        """
        struct = self.definitions.get(ref_target(node), node)
        if not isinstance(struct, dict) or struct.get("x-unreal-open"):
            return ()
        names: Collection[str] = struct.get("properties", ())
        return names

    def _require_known(self, name: str, known: Collection[str], noun: str, pointer: str) -> None:
        """Raise if a user's extra check is for a `name` that is not `known` to the schema.

        It would check nothing, as after a rename. `noun` is "type" or "member", and `pointer` is
        where the check lies in its file; both go into the error.
        """
        if name not in known:
            advice = suggestion(name, known) or "; rename or remove its limits, or check --schema"
            raise MbsnapError(f"the schema has no {noun} {name}{advice}", self._file, pointer)

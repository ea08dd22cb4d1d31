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
    """Return the contents of a file of limits. Raise unless it is a schema with finite numbers."""
    limits = read_schema(file, advice=f"write limits as in {_EXAMPLE}")
    try:
        json.dumps(limits, allow_nan=False)
    except ValueError:  # or a validator would blame the schema for it
        raise MbsnapError("a limit is NaN or infinite; write a finite number", file) from None
    return without(limits, "$schema")


def with_limits(schema: Json, file: str) -> Json:
    """Return a copy of the schema that also has the keywords in a file of limits."""
    limits = read_limits(file)
    check_keywords(limits, schema, file)
    merger = _Merger(schema["$defs"], file)
    for name, of_type in limits.get("$defs", {}).items():
        merger.add_to_type(name, of_type, f"#/$defs/{name}")
    merger.require_keywords(limits, "#")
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
        """Start from a schema's `$defs`. `file` is the file of limits, which errors name."""
        self.definitions = dict(definitions)
        self._file = file

    def add_to_type(self, name: str, limits: Json | bool, pointer: str) -> None:
        """Add the limits at `pointer` in their file to a type, and to the types derived from it."""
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
        """Return a copy of a schema's node, with the limits at `pointer` in their file added.

        Either may be a boolean schema: True admits any value, and False none.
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
        """Return the value of one of a node's keywords, once the `limit` at `pointer` is added.

        Limits on members or items, and `required`, add to the node's. Any other replaces it.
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
        """Raise if the limits at `pointer` have a key that is no keyword, such as a member."""
        for keyword in limits:
            if not is_keyword(keyword):
                cause = f"{keyword} is no keyword, and would check nothing"
                raise MbsnapError(f"{cause}; write limits as in {_EXAMPLE}", self._file, pointer)

    def _members_of(self, node: Json) -> Collection[str]:
        """Return the member names of the struct that a node describes, if all are known, or ()."""
        struct = self.definitions.get(ref_target(node), node)
        if not isinstance(struct, dict) or struct.get("x-unreal-open"):
            return ()
        names: Collection[str] = struct.get("properties", ())
        return names

    def _require_known(self, name: str, known: Collection[str], noun: str, pointer: str) -> None:
        """Raise an error at `pointer` unless a name is `known`. `noun` is "type" or "member"."""
        if name not in known:
            advice = suggestion(name, known) or "; rename or remove its limits, or check --schema"
            raise MbsnapError(f"the schema has no {noun} {name}{advice}", self._file, pointer)

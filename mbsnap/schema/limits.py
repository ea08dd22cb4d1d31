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
from mbsnap.schema.vocabulary import assertions, check_keywords, is_keyword, ref_target

Json = dict[str, Any]

_EXAMPLE = '{"$defs": {"FUnit": {"properties": {"Ammo": {"maximum": 99}}}}}'
_HOLD_A_SCHEMA = ("items", "additionalProperties", "x-unreal-item", "x-unreal-key")


def read_limits(file: str) -> Json:
    limits = read_schema(file, advice=f"write limits as in {_EXAMPLE}")
    try:
        json.dumps(limits, allow_nan=False)
    except ValueError:  # or a validator would blame the schema for it
        raise MbsnapError("a limit is NaN or infinite; write a finite number", file) from None
    return {keyword: value for keyword, value in limits.items() if keyword != "$schema"}


def with_limits(schema: Json, file: str) -> Json:
    """Return a copy of the schema that has the file's keywords too."""
    limits = read_limits(file)
    check_keywords(limits, schema, file)
    merger = _Merger(schema["$defs"], file)
    for name, added in limits.get("$defs", {}).items():
        merger.add_to_type(name, added, f"#/$defs/{name}")
    of_root = {keyword: value for keyword, value in limits.items() if keyword != "$defs"}
    merger.require_keywords(of_root, "#")
    if assertions(of_root):
        if not assertions(schema):
            cause = "the schema has no root for these keywords; put them under $defs and a type"
            raise MbsnapError(cause, file, "#")
        if ref_target(schema) in merger.definitions:
            merger.add_to_type(ref_target(schema), assertions(of_root), "#")
        else:
            schema = merger.merged(schema, assertions(of_root), "#")
    return schema | {"$defs": merger.definitions}


class _Merger:
    def __init__(self, definitions: Json, file: str) -> None:
        self.definitions, self._file = dict(definitions), file

    def add_to_type(self, name: str, limits: Json | bool, place: str) -> None:
        self._require_known(name, self.definitions, "type", place)
        self.definitions[name] = self.merged(self.definitions[name], limits, place)
        if not (isinstance(limits, dict) and "properties" in limits):
            return
        # A derived struct has its own copy of each inherited member.
        inherited = {"properties": limits["properties"]}
        for derived, definition in self.definitions.items():
            if isinstance(definition, dict) and name in definition.get("x-unreal-bases", ()):
                self.definitions[derived] = self.merged(definition, inherited, place)

    def merged(self, node: Json | bool, limits: Json | bool, place: str) -> Any:
        if not isinstance(limits, dict):
            return node if limits else False
        self.require_keywords(limits, place)
        if node is False:
            return False
        result = dict(node) if isinstance(node, dict) else {}
        if members := self._members_of(result):
            for name in [*limits.get("properties", ()), *limits.get("required", ())]:
                self._require_known(name, members, "member", place)
        for keyword, value in limits.items():
            if keyword == "properties":
                result[keyword] = dict(result.get(keyword, {}))
                for name, added in value.items():
                    member = result[keyword].get(name, True)
                    result[keyword][name] = self.merged(member, added, f"{place}/properties/{name}")
            elif keyword in _HOLD_A_SCHEMA and keyword in result:
                result[keyword] = self.merged(result[keyword], value, f"{place}/{keyword}")
            elif keyword == "required":
                result[keyword] = list(dict.fromkeys([*result.get(keyword, ()), *value]))
            else:
                result[keyword] = value
        return result

    def require_keywords(self, limits: Json, place: str) -> None:
        for keyword in limits:
            if not is_keyword(keyword):
                cause = f"{keyword} is no keyword, and would check nothing"
                raise MbsnapError(f"{cause}; write limits as in {_EXAMPLE}", self._file, place)

    def _members_of(self, node: Json) -> Collection[str]:
        """Return the names of a struct's members, if they are all known."""
        struct = self.definitions.get(ref_target(node), node)
        if not isinstance(struct, dict) or struct.get("x-unreal-open"):
            return ()
        names: Collection[str] = struct.get("properties", ())
        return names

    def _require_known(self, name: str, known: Collection[str], what: str, place: str) -> None:
        if name not in known:
            advice = suggestion(name, known) or "; rename or remove its limits, or check --schema"
            raise MbsnapError(f"the schema has no {what} {name}{advice}", self._file, place)

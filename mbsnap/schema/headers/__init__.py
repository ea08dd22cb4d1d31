"""JSON Schema from Unreal C++ headers."""

import json
from collections.abc import Sequence
from typing import Any

from mbsnap.errors import MbsnapError, suggestion
from mbsnap.findings import Finding
from mbsnap.schema.headers.definitions import Definitions
from mbsnap.schema.headers.index import Index, is_engine


def generate(sources: Sequence[str], root: str | None) -> tuple[dict[str, Any], list[Finding]]:
    """The schema of some headers and source trees, and notes on what they leave unknown."""
    schema: dict[str, Any] = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "x-unreal-schema-version": 1,
    }
    index, place = Index(sources), ", ".join(sources)
    declared = [item for item in index.declarations() if not is_engine(item)]
    if root is None:
        names = [item.name for item in declared if item.kind != "class"]
        if not names:
            advice = "; name a UCLASS with --root" if declared else ""
            raise MbsnapError(f"no USTRUCT or UENUM found{advice}", place)
    else:
        roots = [item.name for item in declared if item.kind != "enum"]
        if root not in roots:
            hint = suggestion(root, roots, 3)
            raise MbsnapError(f"no USTRUCT or UCLASS is named {root}{hint}", place)
        names = [root]
        schema["$ref"] = f"#/$defs/{root}"
    definitions = Definitions(index)
    try:
        schema["$defs"] = definitions.build(names)
    except RecursionError:
        raise MbsnapError("a type or an initialiser is nested too deeply", place) from None
    notes = sorted(definitions.notes, key=lambda note: (note.file, note.details["line"], note.path))
    return schema, notes


def render(schema: dict[str, Any]) -> str:
    return json.dumps(schema, indent=2, ensure_ascii=False, allow_nan=False) + "\n"

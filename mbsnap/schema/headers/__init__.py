"""JSON Schema from Unreal C++ headers."""

import json
from collections.abc import Sequence
from typing import Any

from mbsnap.errors import MbsnapError, suggestion
from mbsnap.findings import Finding, finding
from mbsnap.schema.headers.definitions import Definitions
from mbsnap.schema.headers.engine import UNSAVED_BASES, UNSAVED_ENDINGS
from mbsnap.schema.headers.index import Index, is_engine
from mbsnap.schema.store import SCHEMA_VERSION


def generate(
    sources: Sequence[str],
    root: str | None,
    *,
    saves: bool = False,
    encoding: str | None = None,
) -> tuple[dict[str, Any], list[Finding]]:
    """The schema of some headers and source trees, and notes on what they leave unknown.

    Without a root it holds every struct and enum; `saves` adds every class that may be a save
    game or a player state, as one with an undefined base may.
    """
    schema: dict[str, Any] = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "x-unreal-schema-version": SCHEMA_VERSION,
    }
    index, place = Index(sources, encoding), ", ".join(sources)
    declared = [item for item in index.declarations() if not is_engine(item)]
    if root is None:
        names = [item.name for item in declared if item.kind != "class"]
        if saves:
            bases = ((one, index.lineage(one)[-1].base) for one in declared if one.kind == "class")
            names += (
                item.name
                for item, base in bases
                if base not in UNSAVED_BASES and not base.endswith(UNSAVED_ENDINGS)
            )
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
    notes = list(definitions.notes.values())
    for source, at in index.unowned_properties:
        line = source.line(at)
        message = f"line {line}: this UPROPERTY is in no USTRUCT or UCLASS, so it is not reflected"
        notes.append(finding("undefined-type", source.file, "", message, line=line))
    return schema, sorted(notes, key=lambda note: (note.file, note.details["line"], note.path))


def render(schema: dict[str, Any]) -> str:
    return json.dumps(schema, indent=2, ensure_ascii=False, allow_nan=False) + "\n"

"""The two schemas that `schema diff` compares, each from a file or from source."""

from contextlib import suppress
from typing import Any

from mbsnap.errors import MbsnapError
from mbsnap.schema.headers import generate
from mbsnap.schema.headers.files import is_source, matches
from mbsnap.schema.redirects import Redirects, renamed_type
from mbsnap.schema.store import read_schema
from mbsnap.schema.vocabulary import ref_target

Json = dict[str, Any]


def read_releases(
    old: str, new: str, redirects: Redirects, encoding: str | None
) -> tuple[Json, Json]:
    """Source takes the root of the other side, so that both cover the same types."""
    earlier, later = _read(old), _read(new)
    if earlier is None:
        earlier = _generated(old, ref_target(later or {}), later, encoding)
        return earlier, later or _generated(new, "", None, encoding)
    root = renamed_type(ref_target(earlier), redirects)
    return earlier, later or _generated(new, root, earlier, encoding)


def _read(side: str) -> Json | None:
    """None for source."""
    file, *others = matches(side)
    if all(map(is_source, (file, *others))):
        return None
    if others:
        raise MbsnapError("this matches several files; name one schema, or only source", side)
    schema = read_schema(file)
    if "properties" in schema or not schema.get("$defs"):
        raise MbsnapError("only types under $defs can be compared; use `schema generate`", file)
    return schema


def _generated(source: str, root: str, other: Json | None, encoding: str | None) -> Json:
    # A root that the source lacks is a finding, and any other error comes up again below.
    if root:
        with suppress(MbsnapError):
            return generate([source], root, encoding=encoding, compared_with=other)[0]
    saves = bool(root) or other is None
    return generate([source], None, saves=saves, encoding=encoding, compared_with=other)[0]

"""The two schemas that `schema diff` compares, each from a file or from source."""

from contextlib import suppress
from typing import Any

from mbsnap.errors import MbsnapError
from mbsnap.schema.evolution import ref_target, renamed_type
from mbsnap.schema.first_version import undefined_types
from mbsnap.schema.headers import generate
from mbsnap.schema.headers.files import is_source
from mbsnap.schema.redirects import Redirects
from mbsnap.schema.store import read_schema

Json = dict[str, Any]


def read_releases(old: str, new: str, redirects: Redirects) -> tuple[Json, Json]:
    """Source takes the root of the other side, so that both cover the same types."""
    if is_source(old) and is_source(new):
        return generate([old], None, saves=True)[0], generate([new], None, saves=True)[0]
    if is_source(old):
        later = _read(new)
        return _generated(old, ref_target(later), later), later
    earlier = _read(old)
    if is_source(new):
        return earlier, _generated(new, renamed_type(ref_target(earlier), redirects), earlier)
    return earlier, _read(new)


def _read(file: str) -> Json:
    schema = read_schema(file)
    if "properties" in schema or not schema["$defs"]:
        raise MbsnapError("only types under $defs can be compared; use `schema generate`", file)
    return schema


def _generated(source: str, root: str, other: Json) -> Json:
    undefined = undefined_types(other)
    # A root that the source lacks is a finding, and any other error comes up again below.
    if root:
        with suppress(MbsnapError):
            return generate([source], root, undefined=undefined)[0]
    return generate([source], None, saves=bool(root), undefined=undefined)[0]

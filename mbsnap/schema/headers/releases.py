"""The two schemas that `schema diff` compares, each from a file or from source."""

from contextlib import suppress
from typing import NamedTuple

from mbsnap.errors import MbsnapError
from mbsnap.schema.headers import generate
from mbsnap.schema.headers.files import expand_glob, is_source
from mbsnap.schema.redirects import Redirects, renamed_type
from mbsnap.schema.store import read_schema
from mbsnap.schema.vocabulary import Json, ref_target


class Release(NamedTuple):
    """One release of a game's types, as an argument of `schema diff` names it."""

    path: str  # of a schema file, or a folder, header or glob of C++ source
    schema: Json | None  # None for source, whose schema has yet to be generated


def read_release(argument: str) -> Release:
    """Return the release that an argument names, with its schema if it names a schema file."""
    file, *others = expand_glob(argument)
    if all(map(is_source, (file, *others))):
        return Release(argument, schema=None)
    if others:
        raise MbsnapError("this matches several files; name one schema, or only source", argument)
    schema = read_schema(file)
    if "properties" in schema or not schema.get("$defs"):
        raise MbsnapError("only types under $defs can be compared; use `schema generate`", file)
    return Release(file, schema)


def schemas_to_compare(
    old: Release, new: Release, redirects: Redirects, encoding: str | None
) -> tuple[Json, Json]:
    """Return the old and the new release's schemas, generating any that is given as source.

    Source takes the root of a schema file on the other side, so that both cover the same types.
    """
    if old.schema and new.schema:
        return old.schema, new.schema
    if old.schema:
        root = renamed_type(ref_target(old.schema), redirects)
        return old.schema, _generate_with_root(new.path, root, encoding)
    if new.schema:
        return _generate_with_root(old.path, ref_target(new.schema), encoding), new.schema
    old_schema, _ = generate([old.path], None, with_save_classes=True, encoding=encoding)
    new_schema, _ = generate([new.path], None, with_save_classes=True, encoding=encoding)
    return old_schema, new_schema


def _generate_with_root(source: str, root: str, encoding: str | None) -> Json:
    """Return the schema of `source` with this root, or of all its types if `root` is "".

    A source that lacks the root gives all its types too, so that the loss becomes a finding.
    """
    if root:
        with suppress(MbsnapError):  # any other error comes up again below
            schema, _ = generate([source], root, encoding=encoding)
            return schema
    schema, _ = generate([source], None, with_save_classes=bool(root), encoding=encoding)
    return schema

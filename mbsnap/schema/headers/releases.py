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
    """Return what one argument of `schema diff` names: a schema file, or C++ source.

    That command compares two releases of a game's types. A schema file is read now. For source, the
    result's `schema` is None, since it has yet to be generated. Raise if a glob matches several
    files that are not all source, or the schema has no types to compare.
    """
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
    """Return the old and the new JSON Schema for `schema diff`, generating any given as C++ source.

    Each release has a `schema`, or else only the `path` of its source. If just one is source, it is
    generated from the other's root, the type of a whole snapshot, so that both cover the same
    types. `redirects`, the ini files' renames, may have renamed that root. `encoding` is for source
    that is not Unicode.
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
    """Generate, for `schema diff`, the schema of the type `root` and all that it uses.

    That command compares two releases, and `root` is the type of a whole snapshot. `source` is the
    path of C++, in `encoding` if not Unicode. All its types are taken if `root` is "" or is not
    among them, so that a lost root is reported as a change and not an error.
    """
    if root:
        with suppress(MbsnapError):  # any other error comes up again below
            schema, _ = generate([source], root, encoding=encoding)
            return schema
    schema, _ = generate([source], None, with_save_classes=bool(root), encoding=encoding)
    return schema

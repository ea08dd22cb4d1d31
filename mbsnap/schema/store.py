"""Schema files: where the built-in ones are, and reading a user's."""

import json
from pathlib import Path

from mbsnap.errors import MbsnapError
from mbsnap.files import read_file
from mbsnap.schema.vocabulary import Json, assertions, without

_PACKAGE = Path(__file__).parent.parent
# A wheel holds the folder inside the package, a checkout beside it.
SCHEMAS = _PACKAGE / "schemas" if (_PACKAGE / "schemas").is_dir() else _PACKAGE.parent / "schemas"
SCHEMA_VERSION = 2  # what `schema generate` writes as x-unreal-schema-version


def read_builtin() -> Json:
    """Return a new copy of the JSON Schema that mbsnap ships, for the MassBattle plugin's records.

    Those hold the orders, such as move or chase, that units were given. Every run starts from its
    types, and adds the user's to the copy.
    """
    schema: Json = json.loads((SCHEMAS / "massbattle.schema.json").read_bytes())
    return schema


def read_schema(path: str, advice: str = "make one with `mbsnap schema generate`") -> Json:
    """Return the JSON Schema in a file, or raise an error that says why it is none.

    `advice` ends the error for a file that holds some other JSON, such as a snapshot.
    """
    import jsonschema_rs  # slow to import, and most runs name no schema

    try:
        schema = json.loads(read_file(path))
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise MbsnapError(f"the schema is not JSON: {error.msg}", path, place) from None
    except ValueError as error:
        raise MbsnapError(f"the schema is not JSON: {error}", path) from None
    if not isinstance(schema, dict) or not ("$defs" in schema or assertions(schema)):
        raise MbsnapError(f"not a schema: it defines and checks nothing; {advice}", path)
    if schema.get("x-unreal-schema-version", SCHEMA_VERSION) not in range(1, SCHEMA_VERSION + 1):
        raise MbsnapError("a later mbsnap wrote this schema; upgrade mbsnap", path)
    # Without $schema the check is Draft 2020-12's, and nothing is ever downloaded.
    body = without(schema, "$schema")
    if not jsonschema_rs.meta.is_valid(body):
        _explain_invalid(body, path)
    return schema


def is_version_1(schema: object) -> bool:
    """Return whether this JSON is a schema that mbsnap's first release generated.

    Such a schema still describes snapshots. But that release knew fewer engine types and defaults,
    so its schemas cannot be compared with today's. A schema written by hand has no version.
    """
    return isinstance(schema, dict) and schema.get("x-unreal-schema-version") == 1


def _explain_invalid(schema: Json, path: str) -> None:
    """Raise an error that tells the user where the `schema` from the file `path` is no JSON Schema.

    A fast check has already refused it. The slower jsonschema package explains a fault well, and
    has the last word: if it finds none, nothing is raised.
    """
    from jsonschema import Draft202012Validator, SchemaError

    try:
        Draft202012Validator.check_schema(schema)
    except SchemaError as error:
        raise MbsnapError(f"invalid JSON Schema: {error.message}", path, error.json_path) from None

"""The engine-written files, and the values in them."""

import json

from tests.support import ENGINE_FILES

_INDEX = ENGINE_FILES / "EXPECTED.json"
EXPECTED = json.loads(_INDEX.read_bytes())["files"] if _INDEX.exists() else {}
BODIES = [name for name in EXPECTED if "values" in EXPECTED[name]]


def leaves(value, path=()):
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, (*path, key))
    else:
        yield path, value

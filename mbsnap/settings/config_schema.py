"""The JSON Schema of mbsnap.toml, which is made from the declarations in `options.py`.

Editors use the copy in schemas/. To renew it:

    python -m mbsnap.settings.config_schema > schemas/config.schema.json
"""

import json
from typing import Any

from mbsnap.settings.kinds import SHARED_SCHEMAS
from mbsnap.settings.options import OPTIONS

KEYS = {option.name: option for option in OPTIONS.values() if option.in_config}


def config_schema() -> dict[str, Any]:
    """Return the JSON Schema that mbsnap.toml must follow, with a property for each of its keys.

    mbsnap checks each config against it, and editors use a copy to describe the keys.
    """
    properties = {
        key: {
            "title": option.kind.must_be,
            "description": option.in_config,
            **option.kind.json_schema,
        }
        for key, option in KEYS.items()
    }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "mbsnap.toml",
        "$comment": "Each key's title completes the message 'KEY must be ...'.",
        "type": "object",
        "additionalProperties": False,
        "properties": properties,
        "$defs": SHARED_SCHEMAS,
    }


if __name__ == "__main__":
    print(json.dumps(config_schema(), indent=2))

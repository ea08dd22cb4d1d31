"""Writes canonical values as JSON."""

import json
import re

from mbsnap.values.canonical import as_strict_json


def dumps(value: object) -> bytes:
    """Return plain Python data as indented JSON, in ASCII so that no code page can alter it."""
    import msgspec

    text = json.dumps(as_strict_json(value), allow_nan=False)
    try:
        text = msgspec.json.format(text, indent=2)  # many times faster than json's own indent
    except (msgspec.DecodeError, RecursionError):
        text = json.dumps(json.loads(text), indent=2)
    # A CI runner takes "##[" and "##vso[" for a command wherever they stand in its log.
    return (re.sub(r"##(?=(?:vso)?\[)", r"#\\u0023", text) + "\n").encode()

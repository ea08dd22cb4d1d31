"""Small pieces of messages."""

import json


def plural(count: int, noun: str) -> str:
    many = "entities" if noun == "entity" else f"{noun}s"
    return f"{count:,} {noun if count == 1 else many}"


def quoted(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if text.isprintable() else json.dumps(value)

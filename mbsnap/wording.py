"""Small pieces of messages."""

import json
import re


def plural(count: int, noun: str) -> str:
    many = "entities" if noun == "entity" else f"{noun}s"
    return f"{count:,} {noun if count == 1 else many}"


def quoted(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if text.isprintable() else json.dumps(value)


def words_of(name: str) -> list[str]:
    """In lower case, of a name such as SimTick, sim_tick or SIM-TICK."""
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]

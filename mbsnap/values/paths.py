"""The path syntax that reports print and options accept."""

import json
import re
from functools import lru_cache
from typing import Any

from mbsnap.errors import MbsnapError

_PLAIN_NAME = re.compile(r"[\w$]+")
_QUOTED = r'"(?:[^"\\]|\\.)*"'
_BRACKET = rf'\[(?:{_QUOTED}|[^\]"])*\]'
_STEP = re.compile(rf"{_BRACKET}|\.?[^.\[\]]+")
_BRACKETS = re.compile(_BRACKET)


def quoted(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if text.isprintable() else json.dumps(value)


@lru_cache(maxsize=4096)
def member_step(name: str) -> str:
    return f".{name}" if _PLAIN_NAME.fullmatch(name) else f"[{quoted(name)}]"


def join(path: str, step: str) -> str:
    return path + step if path else step.removeprefix(".")


def id_step(member: str, value: Any, occurrence: int = 1) -> str:
    plain = type(value) is int or (isinstance(value, str) and _PLAIN_NAME.fullmatch(value))
    label = value if plain else quoted(value)
    name = member if member.isidentifier() else quoted(member)
    return f"[{name}={label}#{occurrence}]" if occurrence > 1 else f"[{name}={label}]"


def generic(path: str) -> str:
    """The path with every position and id made a wildcard: what findings are grouped by."""
    return _BRACKETS.sub(lambda step: step[0] if _is_name(step[0]) else "[*]", path)


def _is_name(step: str) -> bool:
    return step.startswith('["') and re.fullmatch(rf"\[{_QUOTED}\]", step) is not None


def split(path: str) -> list[str]:
    """The steps of a path, each `.Name`, `[...]` or `**`."""
    steps = _STEP.findall(path)
    if "".join(steps) != path or not steps:
        example = "TaskRecords[MyTaskID=7].TrackedAgents[*].GoalIndex"
        raise MbsnapError(f"{quoted(path)} is not a path; write one like {example}")
    steps = [step if step[0] in ".[" else f".{step}" for step in steps]
    return ["**" if step == ".**" else step for step in steps]


@lru_cache(maxsize=1024)
def step_regex(step: str) -> str:
    if step == "**":
        return rf"(?:{_BRACKET}|\.[^.\[]+)*"
    if step == "[*]":
        return _BRACKET
    if step == ".*":
        return rf"(?:\.[^.\[]+|\[{_QUOTED}\])"
    if step[0] == ".":
        name = re.escape(step[1:]).replace(r"\*", r"[^.\[]*")
        return rf'(?:\.{name}|\["{name}"\])'
    if _is_name(step):
        # Only binary files and schemas tell a map from a struct, so either spelling matches.
        return rf"(?:{re.escape(step)}|\.{re.escape(step[2:-2])})"
    return re.escape(step)


class Pattern:
    """A path with wildcards. It matches in any letter case."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.steps = split(text)
        body = "".join(map(step_regex, self.steps))
        self._regex = re.compile(rf"{body}(?=$|[.\[])", re.IGNORECASE)

    def covers(self, path: str) -> bool:
        """Whether it names this path or one above it."""
        return self._regex.match(_dotted(path)) is not None

    def names(self, path: str) -> bool:
        return self._regex.fullmatch(_dotted(path)) is not None


def _dotted(path: str) -> str:
    return path if path[:1] in "[" else f".{path}"

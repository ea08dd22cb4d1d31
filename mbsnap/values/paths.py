"""Paths: the steps that findings hold, and the syntax that reports print and options accept."""

import json
import re
from contextlib import suppress
from functools import lru_cache
from typing import Literal, NamedTuple

from mbsnap.errors import MbsnapError
from mbsnap.values.names import STRUCT_TYPE
from mbsnap.wording import quoted

_PLAIN_NAME = re.compile(r"(?!\$\Z)[\w$]+")
_QUOTED = r'"(?:[^"\\]|\\.)*"'
_BRACKET = rf'\[(?:{_QUOTED}|[^\]"])*\]'
_STEP = re.compile(rf"{_BRACKET}|\.?[^.\[\]]+")

Label = int | float | str | None


class Step(NamedTuple):
    text: str
    kind: Literal["member", "item", "entry"]
    name: str = ""  # the member's, the key's, or that of the id which picks the item
    label: Label = None  # that id


Path = tuple[Step, ...]
ANY_ITEM = Step("[*]", "item")
ROOT = "$"  # the whole file, for an option that names a list


@lru_cache(maxsize=4096)
def member_step(name: str) -> Step:
    return Step(f".{name}" if _PLAIN_NAME.fullmatch(name) else f"[{quoted(name)}]", "member", name)


def key_step(key: str) -> Step:
    return Step(f"[{quoted(key)}]", "entry", key)


def position_step(position: int) -> Step:
    return Step(f"[{position}]", "item")


def id_step(member: str, label: Label, occurrence: int = 1) -> Step:
    if type(label) is int and occurrence == 1 and member.isidentifier():
        return tuple.__new__(Step, (f"[{member}={label}]", "item", member, label))  # twice as quick
    plain = type(label) is int or (isinstance(label, str) and _PLAIN_NAME.fullmatch(label))
    name, repeat = member if member.isidentifier() else quoted(member), f"#{occurrence}"
    text = f"[{name}={label if plain else quoted(label)}{repeat if occurrence > 1 else ''}]"
    return Step(text, "item", member, label)


def printed(path: Path) -> str:
    return "".join([step.text for step in path]).removeprefix(".")


def brief_path(path: Path) -> str:
    """With a fragment's type in place of its list, as in Health.Current."""
    return re.sub(r"\.?\w*\[_structType=([^]]*)]", r".\1", printed(path)).removeprefix(".")


def printed_in_general(path: Path) -> str:
    return "".join(["[*]" if kind == "item" else text for text, kind, _, _ in path]).removeprefix(
        "."
    )


def grouped(path: Path) -> str:
    """In print, with every position and id made a wildcard, but for the types of fragments."""
    texts = [
        "[*]" if kind == "item" and name != STRUCT_TYPE else text for text, kind, name, _ in path
    ]
    return "".join(texts).removeprefix(".")


def grouped_text(path: str) -> str:
    return re.sub(r'\[(?!_structType=|")[^]]*]', "[*]", path)


def short_member(member: str) -> str:
    """Of a group: from its fragment's type, or from its innermost list, on."""
    return re.sub(r".*\[_structType=([^]]*)]", r"[*].\1", member).rpartition("[*].")[2]


def general(path: Path) -> Path:
    """The path with every position and id made a wildcard: what findings are grouped by."""
    return tuple([ANY_ITEM if step.kind == "item" else step for step in path])


def with_fragments(path: Path) -> Path:
    """As general, but an instanced struct's type stays."""
    return tuple(
        [ANY_ITEM if one.kind == "item" and one.name != STRUCT_TYPE else one for one in path]
    )


def by_fragment(path: Path) -> Path:
    """As with_fragments, but a map's keys go too."""
    return tuple(
        [step if step.kind == "member" or step.name == STRUCT_TYPE else ANY_ITEM for step in path]
    )


def split(pattern: str) -> list[str]:
    """The steps of a pattern, each `.Name`, `[...]` or `**`."""
    below_root = pattern[1:] if pattern.startswith((f"{ROOT}.", f"{ROOT}[")) else pattern
    steps = _STEP.findall(below_root)
    if "".join(steps) != below_root or not steps:
        example = "TaskRecords[MyTaskID=7].TrackedAgents[*].GoalIndex"
        raise MbsnapError(f"{quoted(pattern)} is not a path; write one like {example}")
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
    if re.fullmatch(rf"\[{_QUOTED}\]", step):
        # Only binary files and schemas tell a map from a struct, so either spelling matches.
        return rf"(?:{re.escape(step)}|\.{re.escape(step[2:-2])})"
    if step.lower().startswith(f"[{STRUCT_TYPE.lower()}="):
        return re.escape(step).replace(r"\*", r"[^\]]*")
    return re.escape(step)


def is_member_step(step: str) -> bool:
    return step.startswith((".", '["'))


def member_name(step: str) -> str:
    """Of a pattern's step, as `.Name` or `["a.b"]`."""
    with suppress(ValueError):
        return str(json.loads(step[1:-1])) if step.startswith('["') else step.removeprefix(".")
    return step


def split_assignment(text: str) -> tuple[str, str]:
    """At the first = outside brackets. The right side is empty when there is none."""
    left = re.match(rf"(?:{_BRACKET}|[^=\[])*", text)
    assert left, "it matches nothing at all too"
    return (left[0], text[left.end() + 1 :]) if text.startswith("=", left.end()) else (text, "")


class Pattern:
    """A path with wildcards. It matches in any letter case."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.steps = split(text)
        body = "".join(map(step_regex, self.steps))
        self._regex = re.compile(rf"{body}(?=$|[.\[])", re.IGNORECASE)
        names = (step[1:].lower() for step in self.steps if step[0] == "." and step.isascii())
        picks = (step.lower() for step in self.steps if step[0] == "[")
        # Whether positions and ids make no difference to it.
        self.is_general = all(
            one.startswith(("[*]", '["', "[_structtype=")) and '"=' not in one for one in picks
        )
        self.words = [word for name in names for word in name.split("*") if word]

    def heads(self) -> list["Pattern"]:
        """For what lies on the way to the places that it names, the root first."""
        steps = [".**" if step == "**" else step for step in self.steps]
        return [Pattern("".join(steps[:end]) or ROOT) for end in range(len(steps))]

    def covers(self, path: Path) -> bool:
        """Whether it names this path or one above it."""
        text = "".join([step.text for step in path])
        return all(map(text.lower().__contains__, self.words)) and bool(self._regex.match(text))

    def names(self, path: Path) -> bool:
        if self.text == ROOT:
            return not path
        return self._regex.fullmatch("".join([step.text for step in path])) is not None

"""Paths: the steps that findings hold, and the syntax that reports print and options accept."""

import json
import re
from contextlib import suppress
from functools import lru_cache
from typing import Literal, NamedTuple

from mbsnap.errors import MbsnapError
from mbsnap.values.names import STRUCT_TYPE
from mbsnap.wording import quoted

_PLAIN_NAME = re.compile(r"(?!\$\Z)[\w$]+")  # one that needs no quotes; $ alone is the root
_QUOTED = r'"(?:[^"\\]|\\.)*"'
_BRACKET = rf'\[(?:{_QUOTED}|[^\]"])*\]'
_STEP = re.compile(rf"{_BRACKET}|\.?[^.\[\]]+")
_BY_TYPE = f"[{STRUCT_TYPE.lower()}="  # how a step to a fragment starts, in lower case

Label = int | float | str | None  # an item's id, or None if it has none


class Step(NamedTuple):
    """One exact move down a snapshot: to a struct's member, a list's item or a map's entry.

    The path `Units[UniqueID=8].Health` is a tuple of three steps, of which the second is
    `Step("[UniqueID=8]", "item", name="UniqueID", label=8)`.

    Steps are made from a snapshot, and keep the facts beside their text. A Pattern is what a user
    types: its steps are plain strings, and may have wildcards.
    """

    text: str
    kind: Literal["member", "item", "entry"]
    name: str = ""  # the member's, the key's, or that of the id which picks the item
    label: Label = None  # that id


Path = tuple[Step, ...]
ANY_ITEM = Step("[*]", "item")
ROOT = "$"  # the whole file, for an option that names a list


@lru_cache(maxsize=4096)
def member_step(name: str) -> Step:
    """Return the piece of a path that leads to a struct's member: .Health, or ["Hit points"].

    A name that is no plain word is quoted, so that a printed path can be typed back as an option.
    """
    return Step(f".{name}" if _PLAIN_NAME.fullmatch(name) else f"[{quoted(name)}]", "member", name)


def key_step(key: str) -> Step:
    """Return the piece of a path that leads to the map entry with this key, such as ["Archer"]."""
    return Step(f"[{quoted(key)}]", "entry", key)


def position_step(position: int) -> Step:
    """Return the piece of a path that leads to a list's item by its position, such as [3]."""
    return Step(f"[{position}]", "item")


def id_step(member: str, label: Label, occurrence: int = 1) -> Step:
    """Return the piece of a path that picks a list's item by its id, such as [UniqueID=8].

    Unlike a position, that names the same item in any order. `member` is the member that holds the
    id, and `label` its value. `occurrence` counts items that share it: the second is
    [UniqueID=8#2].
    """
    if type(label) is int and occurrence == 1 and member.isidentifier():
        # The usual case, made twice as quickly as Step(...) would make it.
        return tuple.__new__(Step, (f"[{member}={label}]", "item", member, label))
    name = member if member.isidentifier() else quoted(member)
    is_plain = type(label) is int or (isinstance(label, str) and _PLAIN_NAME.fullmatch(label))
    shown = label if is_plain else quoted(label)
    repeat = f"#{occurrence}" if occurrence > 1 else ""
    return Step(f"[{name}={shown}{repeat}]", "item", member, label)


def printed(path: Path) -> str:
    """Return the path to a value as reports print it, such as Units[UniqueID=8].Health.

    The empty path, which is the whole file, gives "".
    """
    return "".join([step.text for step in path]).removeprefix(".")


def brief_path(path: Path) -> str:
    """Return the path as short text, with Fragments[_structType=Health].Current as Health.Current.

    When --watch follows a value from frame to frame, it names the members that differ between
    client and server this way, for easier reading.
    """
    return re.sub(r"\.?\w*\[_structType=([^]]*)]", r".\1", printed(path)).removeprefix(".")


def printed_in_general(path: Path) -> str:
    """Return the path as text with every list item as a wildcard, as in Units[*].Fragments[*].Hp.

    This says which member a reported problem is about, whichever unit it was found in.
    """
    texts = ["[*]" if kind == "item" else text for text, kind, _, _ in path]
    return "".join(texts).removeprefix(".")


def grouped(path: Path) -> str:
    """Return the path as text with positions and ids as [*], but items' struct types kept.

    An example is Units[*].Fragments[_structType=Health].Current. Reports list problems under this
    text, so that the same one in many units appears together.
    """
    texts = [
        "[*]" if kind == "item" and name != STRUCT_TYPE else text for text, kind, name, _ in path
    ]
    return "".join(texts).removeprefix(".")


def grouped_text(path: str) -> str:
    """Return a printed path with positions and ids as [*]: Units[*].Hp for Units[UniqueID=8].Hp.

    Reports list alike problems together under this text. Map keys stay, and so do struct types as
    in [_structType=Health]. It does what `grouped` does, for a path that is at hand only as text.
    """
    return re.sub(r'\[(?!_structType=|")[^]]*]', "[*]", path)


def short_member(member: str) -> str:
    """Return a short name for a report's heading, given a path with wildcards as text (`member`).

    It starts at the last item's struct type, or after the innermost list. So
    Units[*].Fragments[_structType=Health].Current gives Health.Current, and Units[*].Hp gives Hp.
    """
    return re.sub(r".*\[_structType=([^]]*)]", r"[*].\1", member).rpartition("[*].")[2]


def without_ids(path: Path) -> Path:
    """Return the path with every list item made [*]: Units[*].Hp for Units[UniqueID=8].Hp.

    The result stands for that member in all the items, and so serves as a key for it.
    """
    return tuple([ANY_ITEM if step.kind == "item" else step for step in path])


def without_ids_keeping_types(path: Path) -> Path:
    """Return the path with positions and ids made [*], as one key for a member of many items.

    Map keys stay, and so do struct types as in [_structType=Health], since members of one name in
    two types are different things.
    """
    return tuple(
        [ANY_ITEM if step.kind == "item" and step.name != STRUCT_TYPE else step for step in path]
    )


def without_ids_or_keys(path: Path) -> Path:
    """Return the path with positions, ids and map keys made [*]. [_structType=Health] stays.

    Differences in one member of many items or entries then have one path, and can be counted or
    reported together.
    """
    return tuple(
        [step if step.kind == "member" or step.name == STRUCT_TYPE else ANY_ITEM for step in path]
    )


def split(pattern: str) -> list[str]:
    """Split a path that a user typed into its steps: Units[*].Hp gives .Units, [*] and .Hp.

    Each is `.Name`, `[...]` or `**`, which stands for any depth. Raise an error for the user if the
    text is no path.
    """
    below_root = pattern[1:] if pattern.startswith((f"{ROOT}.", f"{ROOT}[")) else pattern
    steps = _STEP.findall(below_root)
    if "".join(steps) != below_root or not steps:
        example = "TaskRecords[MyTaskID=7].TrackedAgents[*].GoalIndex"
        raise MbsnapError(f"{quoted(pattern)} is not a path; write one like {example}")
    steps = [step if step[0] in ".[" else f".{step}" for step in steps]
    return ["**" if step == ".**" else step for step in steps]


@lru_cache(maxsize=1024)
def step_regex(step: str) -> str:
    """Return a regular expression for one piece of a user's path pattern, such as .Hp*, [*] or **.

    It matches the corresponding text of exact paths, such as .HpMax or [UniqueID=8], which is how
    options with wildcards find their values.
    """
    if step == "**":
        return rf"(?:{_BRACKET}|\.[^.\[]+)*"
    if step == "[*]":
        return _BRACKET
    if step == ".*":
        return rf"(?:\.[^.\[]+|\[{_QUOTED}\])"
    if step[0] == ".":
        # A member may be printed as .Name or as ["Name"], and * stands for any part of a name.
        name = re.escape(step[1:]).replace(r"\*", r"[^.\[]*")
        return rf'(?:\.{name}|\["{name}"\])'
    if re.fullmatch(rf"\[{_QUOTED}\]", step):
        # Only binary files and schemas tell a map from a struct, so either spelling matches.
        return rf"(?:{re.escape(step)}|\.{re.escape(step[2:-2])})"
    if picks_by_type(step):
        return re.escape(step).replace(r"\*", r"[^\]]*")
    return re.escape(step)


def picks_by_type(step: str) -> bool:
    """Return whether a piece of a user's path picks items by struct type, as [_structType=Health].

    An entity keeps its data in a list of structs of different types, which are addressed this way.
    Callers ask because such a piece, unlike an id, may have a wildcard in it.
    """
    return step.lower().startswith(_BY_TYPE)


def picked_positions(step: str, size: int) -> range:
    """Return the position that a piece of a user's path, such as [3], picks among `size` items.

    It comes as a range for the caller to loop over, which is empty if the list is too short.
    """
    position = int(step[1:-1][:18])  # Python refuses a very long number, and no list is so long
    return range(position, min(position + 1, size))


def is_member_step(step: str) -> bool:
    """Return whether a piece of a user's path names a member, as `.Name` or `["a.b"]` does.

    The other pieces pick a list's items or stand for any depth, as [3] and ** do.
    """
    return step.startswith((".", '["'))


def member_name(step: str) -> str:
    """Return the member's name in a piece of a user's path: Name for `.Name`, a.b for `["a.b"]`.

    That is the name to look up in a struct. Other pieces, such as [3], come back whole.
    """
    if step.startswith('["'):
        with suppress(ValueError):
            return str(json.loads(step[1:-1]))
    return step.removeprefix(".")


def split_assignment(text: str) -> tuple[str, str]:
    """Return the two sides of a command-line argument PATH=VALUE, split at the = outside brackets.

    A path such as Units[UniqueID=8].Hp has such signs of its own. The first one outside counts, and
    the right side is empty when there is none.
    """
    left = re.match(rf"(?:{_BRACKET}|[^=\[])*", text)
    assert left, "it matches the empty string too"
    if not text.startswith("=", left.end()):
        return text, ""
    return left[0], text[left.end() + 1 :]


class Pattern:
    """A path with wildcards, as a user writes it in an option. It matches in any letter case.

    `Pattern("Units[*].Location")` names the path Units[UniqueID=8].Location. It covers that path
    and also Units[UniqueID=8].Location.X, which lies below. `**` stands for any number of steps.

    A Path is a tuple of exact Steps, and leads to one place. A pattern tests such paths, and
    `selection.py` finds the places that it names.
    """

    def __init__(self, text: str) -> None:
        """Compile a path with wildcards from a user's option, such as Units[*].Location.

        Raise an error for the user if the text is no path.
        """
        self.text = text
        self.steps = split(text)
        body = "".join(map(step_regex, self.steps))
        self._regex = re.compile(rf"{body}(?=$|[.\[])", re.IGNORECASE)
        # Whether positions and ids make no difference to it.
        self.is_general = not any(map(_picks_by_position_or_id, self.steps))
        # Lower-case text that every path it matches must hold, which is quick to look for.
        names = (step[1:].lower() for step in self.steps if step[0] == "." and step.isascii())
        self.words = [word for name in names for word in name.split("*") if word]

    def heads(self) -> list["Pattern"]:
        """Return a pattern for each container on the way: $ (the file), A and A[*] for A[*].B.

        They tell whether a user's setting may apply to something inside a given value.
        """
        steps = [".**" if step == "**" else step for step in self.steps]
        return [Pattern("".join(steps[:end]) or ROOT) for end in range(len(steps))]

    def covers(self, path: Path) -> bool:
        """Return whether this wildcard pattern matches the path, or that of a value which holds it.

        So a setting for Units[*].Location also applies to Units[UniqueID=8].Location.X.
        """
        text = "".join([step.text for step in path])
        return all(map(text.lower().__contains__, self.words)) and bool(self._regex.match(text))

    def names(self, path: Path) -> bool:
        """Return whether this wildcard pattern matches the whole path, and not just its start.

        Units[*] names Units[3] but not Units[3].Hp. This is for settings that mean one value, and
        not all that lies inside it.
        """
        if self.text == ROOT:
            return not path
        return self._regex.fullmatch("".join([step.text for step in path])) is not None


def _picks_by_position_or_id(step: str) -> bool:
    """Return whether a piece of a user's path picks one item, as [3] or [UniqueID=8] does.

    A pattern without such a piece treats all of a list's items alike, so it need be tested only
    once for them all. [*], a map's key and [_structType=Health] do not count.
    """
    if step[0] != "[":
        return False
    has_quoted_id_name = '"=' in step  # as in ["Unit id"=8], which starts like a map's key
    return has_quoted_id_name or not step.lower().startswith(("[*]", '["', _BY_TYPE))

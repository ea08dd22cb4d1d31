"""Structs as Unreal's ExportText spells them: /Script/Game.Health(Value=1.500000,Tags=(A,B))."""

import re
from typing import Any

from mbsnap.formats.values import MAX_DEPTH, STRUCT_TYPE, Enumerator, Name, Rounded

_TYPE_PATH = r"/[\w/]+\.\w+"
_INSTANCED = re.compile(rf"({_TYPE_PATH})(\(.*\))", re.DOTALL)
_MARKS = rf"{_TYPE_PATH}\([\w ]+(?:\[\d+\])?=", r"\(\w+=-?\d+\.\d{6}[,)]"
_KEY = re.compile(r"\s*(\w[\w ]*?)(?:\[(\d+)\])?\s*=")
_QUOTED = r'"(?:[^"\\]|\\.)*"'
# A bare word, or a call such as NSLOCTEXT("a", "b", "c").
_ATOM = re.compile(rf'\s*(?:({_QUOTED})|((?:[^,()"]+(?:\((?:{_QUOTED}|[^()"])*\)|{_QUOTED}\')?)?))')
_NUMBER = re.compile(
    r"(-?\d{1,30})|(-?\d+\.\d*(?:[eE][-+]?\d+)?|-?nan|-?inf)(?:\(ind\))?", re.ASCII
)
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


class Nothing(dict[str, Any]):
    """`()`, which is an empty struct or an empty container."""

    __slots__ = ()


def occurs_in(source: str | bytes) -> bool:
    """Whether a file's source holds a struct in this form."""
    if isinstance(source, str):
        return any(re.search(mark, source) for mark in _MARKS)
    return any(re.search(mark.encode(), source) for mark in _MARKS)


def is_type_path(text: Any) -> bool:
    """An instanced struct with no members is its type's path alone."""
    return isinstance(text, str) and re.fullmatch(r"/Script/\w+\.\w+", text) is not None


def parse_instanced(text: str) -> dict[str, Any] | None:
    match = _INSTANCED.fullmatch(text)
    members = parse_struct(match[2]) if match else None
    return {STRUCT_TYPE: Name(match[1]), **members} if match and members is not None else None


def parse_struct(text: str) -> dict[str, Any] | None:
    """The members, or None when the text is not exactly one struct."""
    if not text.startswith("("):
        return None
    try:
        value, end = _value(text, 0, 0)
    except ValueError:
        return None
    return value if end == len(text) and isinstance(value, dict) else None


def _value(text: str, at: int, depth: int) -> tuple[Any, int]:
    if text.startswith("(", at):
        return _group(text, at + 1, depth + 1)
    atom: Any = _ATOM.match(text, at)
    if atom[1]:
        string = re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), atom[1][1:-1])
        return string, atom.end()
    word = atom[2].strip()
    if re.fullmatch(_TYPE_PATH, word.partition("(")[0]) and text[atom.start(2)] == "/":
        path = word.partition("(")[0]
        if text.startswith("(", atom.start(2) + len(path)):
            members, end = _group(text, atom.start(2) + len(path) + 1, depth + 1)
            if not isinstance(members, dict):
                raise ValueError("an instanced struct with no member names")
            return {STRUCT_TYPE: Name(path), **members}, end
    return _word(word), atom.end()


def _word(word: str) -> Any:
    if number := _NUMBER.fullmatch(word):
        return int(number[1]) if number[1] else Rounded(number[2])
    if word in ("True", "False"):
        return word == "True"
    if not word:
        return []  # an empty container is written as nothing
    return Enumerator(word) if word.isidentifier() else word


def _group(text: str, at: int, depth: int) -> tuple[Any, int]:
    if depth > MAX_DEPTH:
        raise ValueError("too deep")
    members: dict[str, Any] = {}
    folded, items = set(), []
    while not text.startswith(")", at):
        key = _KEY.match(text, at)
        value, at = _value(text, key.end() if key else at, depth)
        if not key:
            items.append(value)
        elif key[1].lower() not in folded and key[2] in (None, "0"):
            members[key[1]] = [value] if key[2] else value
            folded.add(key[1].lower())
        elif isinstance(earlier := members.get(key[1]), list) and key[2] == str(len(earlier)):
            earlier.append(value)
        else:
            raise ValueError("a repeated member")
        if text.startswith(",", at):
            at += 1
        elif not text.startswith(")", at):
            raise ValueError("unclosed")
    if members and items:
        raise ValueError("members beside items")
    return items or members or Nothing(), at + 1

"""Structs as Unreal's ExportText spells them: /Script/Game.Health(Value=1.500000,Tags=(A,B))."""

import re
from typing import NamedTuple

from mbsnap.values.model import MAX_DEPTH, Codec, List, Scalar, Source, Struct, Value, text_of
from mbsnap.values.names import STRUCT_TYPE

_TYPE_PATH = r"/[\w/]++\.\w++"
_INSTANCED = re.compile(rf"({_TYPE_PATH})(\(.*\))", re.DOTALL)
_MARKS = r"/(?<![\w/]/)[\w/]++\.\w++\([\w ]+(?:\[\d+\])?=", r"\(\w+=-?\d+\.\d{6}[,)]"
_KEY = re.compile(r"\s*(\w[\w ]*?)(?:\[(\d+)\])?\s*=")
_QUOTED = r'"(?:[^"\\]|\\.)*"'
# A bare word, or a call such as NSLOCTEXT("a", "b", "c").
_ATOM = re.compile(rf'\s*(?:({_QUOTED})|((?:[^,()"]+(?:\((?:{_QUOTED}|[^()"])*\)|{_QUOTED}\')?)?))')
_NUMBER = re.compile(
    r"(-?\d{1,30})|(-?\d+\.\d*(?:[eE][-+]?\d+)?|-?nan|-?inf)(?:\(ind\))?", re.ASCII
)
_OPENING = re.compile(rf"\s*({_TYPE_PATH})\(").match
_WORD = re.compile(r"[\w/.:+-]+")
ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}

TEXT = Source()  # of all that is parsed here, whose bytes are no file's own
ROUNDED, _NOTHING, _INSTANCE, _NAME, _ENUM, _BARE, _QUOTED_TEXT = (
    Codec(form, source=TEXT)
    for form in ("rounded", "nothing", "instanced", "name", "enum", "plain", "plain")
)


class Part(NamedTuple):
    """Where a member, an element of a C array or an item lies in the text."""

    name: str  # empty for an item
    start: int  # of its name, if it has one
    value: Value
    value_start: int
    end: int


Layouts = dict[Value, list[Part]]  # of each struct and list


def occurs_in(data: bytes) -> bool:
    """Whether a file holds a struct in this form."""
    return b"=" in data and any(re.search(mark.encode(), data) for mark in _MARKS)


def is_type_path(text: str) -> bool:
    """An instanced struct with no members is its type's path alone."""
    return re.fullmatch(r"/Script/\w+\.\w+", text) is not None


def may_be_instanced(text: str) -> bool:
    return text[:1] == "/" and text[-1] == ")"


def is_instanced(text: str) -> bool:
    return _INSTANCED.fullmatch(text) is not None


def is_bare(value: Value) -> bool:
    """Whether it is a word that had no quotes."""
    return value.codec in (_ENUM, _BARE, _NAME)


def as_word(text: str) -> Value | None:
    """The text without quotes, if it would still be read as that text."""
    return word if _WORD.fullmatch(text) and text_of(word := _word(text)) == text else None


def with_brackets(text: str) -> str:
    """For an instanced struct, which may be its type's path alone."""
    return text if text.endswith(")") else f"{text}()"


def parse_instanced(text: str) -> Struct | None:
    return parse(text) if is_instanced(text) else None


def parse_struct(text: str) -> Struct | None:
    return parse(text) if text.startswith("(") else None


def parse(text: str, layouts: Layouts | None = None) -> Struct | None:
    """None when the text is not exactly one struct. It notes in `layouts` where each part lies."""
    try:
        value, end = _value(text, 0, 0, layouts)
    except ValueError:
        return None
    return value if end == len(text) and isinstance(value, Struct) else None


def _value(text: str, at: int, depth: int, layouts: Layouts | None) -> tuple[Value, int]:
    if text.startswith("(", at):
        return _group(text, at + 1, depth + 1, layouts)
    if path := _OPENING(text, at):
        typed = Part(STRUCT_TYPE, path.start(1), Scalar(path[1], _NAME), *path.span(1))
        return _group(text, path.end(), depth + 1, layouts, typed)
    atom = _ATOM.match(text, at)
    assert atom, "it matches nothing at all too"
    if atom[1]:
        string = re.sub(r"\\(.)", lambda escape: ESCAPES.get(escape[1], escape[1]), atom[1][1:-1])
        return Scalar(string, _QUOTED_TEXT), atom.end()
    return _word(atom[2].strip()), atom.end()


def _word(word: str) -> Value:
    if number := _NUMBER.fullmatch(word):
        return Scalar(int(number[1]), _BARE) if number[1] else Scalar(float(number[2]), ROUNDED)
    if word in ("True", "False"):
        return Scalar(word == "True", _BARE)
    if not word:
        return List.of([], _BARE)  # an empty container is written as nothing
    return Scalar(word, _ENUM if word.isidentifier() else _BARE)


def _group(
    text: str, at: int, depth: int, layouts: Layouts | None, typed: Part | None = None
) -> tuple[Value, int]:
    if depth > MAX_DEPTH:
        raise ValueError("too deep")
    parts = [typed] if typed else []
    members: dict[str, Value] = {STRUCT_TYPE: typed.value} if typed else {}
    arrays: dict[str, list[Value]] = {}
    folded, items = set(), []
    while not text.startswith(")", at):
        key, start = _KEY.match(text, at), at
        value, at = _value(text, first := key.end() if key else at, depth, layouts)
        if layouts is not None:
            parts.append(Part(key[1] if key else "", start, value, first, at))
        if not key:
            items.append(value)
        elif key[1].lower() not in folded and key[2] in (None, "0"):
            members[key[1]] = value
            arrays |= {key[1]: [value]} if key[2] else {}
            folded.add(key[1].lower())
        elif key[1] in arrays and key[2] == str(len(arrays[key[1]])):
            arrays[key[1]].append(value)
        else:
            raise ValueError("a repeated member")
        if text.startswith(",", at):
            at += 1
        elif not text.startswith(")", at):
            raise ValueError("unclosed")
    if members and items:
        raise ValueError("members beside items")
    members |= {name: List.of(elements, _BARE) for name, elements in arrays.items()}
    codec = _INSTANCE if typed else _BARE if members else _NOTHING
    group = List.of(items, _BARE) if items else Struct.of(members, codec)
    if layouts is not None:
        layouts[group] = parts
    return group, at + 1

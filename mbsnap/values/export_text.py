"""Structs as Unreal's ExportText spells them: /Script/Game.Health(Value=1.500000,Tags=(A,B))."""

import re
from typing import NamedTuple

from mbsnap.values.model import MAX_DEPTH, Codec, List, Scalar, Source, Struct, Value, text_of
from mbsnap.values.names import STRUCT_TYPE

_TYPE_PATH = r"/[\w/]++\.\w++"
_INSTANCED = re.compile(rf"({_TYPE_PATH})(\(.*\))", re.DOTALL)
_MARKS = (  # either one in a file shows that it holds such text
    r"/(?<![\w/]/)[\w/]++\.\w++\([\w ]+(?:\[\d+\])?=",  # /Script/Game.Health(Value=
    r"\(\w+=-?\d+\.\d{6}[,)]",  # (X=1.500000,
)
_KEY = re.compile(r"\s*(?P<name>\w[\w ]*?)(?:\[(?P<index>\d+)\])?\s*=")  # Value= or Slots[2]=
_QUOTED = r'"(?:[^"\\]|\\.)*"'
# A bare word, a call such as NSLOCTEXT("a", "b", "c"), or a reference such as Class'"/Game/A.B"'.
_BARE_WORD = rf'(?:[^,()"]+(?:\((?:{_QUOTED}|[^()"])*\)|{_QUOTED}\')?)?'
_ATOM = re.compile(rf"\s*(?:(?P<quoted>{_QUOTED})|(?P<bare>{_BARE_WORD}))")
_NUMBER = re.compile(
    r"(?P<integer>-?\d{1,30})|(?P<real>-?\d+\.\d*(?:[eE][-+]?\d+)?|-?nan|-?inf)(?:\(ind\))?",
    re.ASCII,
)
_TYPED_OPENING = re.compile(rf"\s*(?P<path>{_TYPE_PATH})\(")
_WORD = re.compile(r"[\w/.:+-]+")
ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}

TEXT = Source()  # the source of all that is parsed here, whose bytes are no file's own
ROUNDED = Codec("rounded", source=TEXT)
_NOTHING = Codec("nothing", source=TEXT)
_INSTANCE = Codec("instanced", source=TEXT)
_NAME = Codec("name", source=TEXT)
_ENUM = Codec("enum", source=TEXT)
# These two are alike, but `is_bare` tells them apart so that an edit can keep the quotes.
_BARE = Codec("plain", source=TEXT)
_QUOTED_TEXT = Codec("plain", source=TEXT)


class TextPart(NamedTuple):
    """Where a member, an element of a C array or an item lies in the text."""

    name: str  # empty for an item
    start: int  # of its name, if it has one
    value: Value
    value_start: int
    end: int


PartsByValue = dict[
    Value, list[TextPart]
]  # the parts of each struct and list, for editing the text


def occurs_in(data: bytes) -> bool:
    """Return whether a file's bytes seem to hold a struct as text, such as (X=1.500000,Y=0.0)."""
    return b"=" in data and any(re.search(mark.encode(), data) for mark in _MARKS)


def is_type_path(text: str) -> bool:
    """Return whether the text is like /Script/Game.Tag, as a struct with no members is written."""
    return re.fullmatch(r"/Script/\w+\.\w+", text) is not None


def may_be_instanced(text: str) -> bool:
    """Return whether the text starts and ends as /Script/Game.Health(...) does: a cheap test."""
    return text[:1] == "/" and text[-1] == ")"


def is_instanced(text: str) -> bool:
    """Return whether the text is a type's path and then brackets, whatever lies between those."""
    return _INSTANCED.fullmatch(text) is not None


def is_bare(value: Value) -> bool:
    """Return whether the value was parsed from a struct's text, where it had no quotes."""
    return value.codec in (_ENUM, _BARE, _NAME)


def as_word(text: str) -> Value | None:
    """Return the text as a word without quotes, or None if it would then read as something else.

    Archer can go without quotes. 12 and True cannot, and nor can text with a comma in it.
    """
    if not _WORD.fullmatch(text):
        return None
    word = _bare_value(text)
    return word if text_of(word) == text else None


def with_brackets(text: str) -> str:
    """Return an instanced struct's text, with () added if it is its type's path alone."""
    return text if text.endswith(")") else f"{text}()"


def parse_instanced(text: str) -> Struct | None:
    """Return the struct that text such as /Script/Game.Health(Value=1) spells, or else None."""
    return parse(text) if is_instanced(text) else None


def parse_struct(text: str) -> Struct | None:
    """Return the struct that text without a type's path, such as (X=1,Y=2), spells, or None."""
    return parse(text) if text.startswith("(") else None


def parse(text: str, layouts: PartsByValue | None = None) -> Struct | None:
    """Return the struct that the text spells, or None if it is not exactly one struct.

    If `layouts` is given, it is filled in with where each part lies in the text.
    """
    try:
        value, end = _parse_value(text, 0, 0, layouts)
    except ValueError:
        return None
    return value if end == len(text) and isinstance(value, Struct) else None


def _parse_value(
    text: str, start: int, depth: int, layouts: PartsByValue | None
) -> tuple[Value, int]:
    """Return the value at `start` and the offset after it. Raise ValueError if it is malformed.

    `depth` counts the brackets around it, and `layouts`, if given, collects where parts lie.
    """
    if text.startswith("(", start):
        return _parse_brackets(text, start + 1, depth + 1, layouts)
    if opening := _TYPED_OPENING.match(text, start):
        path_start, path_end = opening.span("path")
        path = Scalar(opening["path"], _NAME)
        type_part = TextPart(STRUCT_TYPE, path_start, path, path_start, path_end)
        return _parse_brackets(text, opening.end(), depth + 1, layouts, type_part)
    atom = _ATOM.match(text, start)
    assert atom, "it matches the empty string too"
    quoted, bare = atom.groups()
    if quoted:
        string = re.sub(r"\\(.)", lambda escape: ESCAPES.get(escape[1], escape[1]), quoted[1:-1])
        return Scalar(string, _QUOTED_TEXT), atom.end()
    return _bare_value(bare.strip()), atom.end()


def _bare_value(word: str) -> Value:
    """Return what a word without quotes spells: a number, a bool, an enum's value, or text."""
    if number := _NUMBER.fullmatch(word):
        integer, real = number.groups()
        return Scalar(int(integer), _BARE) if integer else Scalar(float(real), ROUNDED)
    if word in ("True", "False"):
        return Scalar(word == "True", _BARE)
    if not word:
        return List.of([], _BARE)  # an empty container is written as nothing
    return Scalar(word, _ENUM if word.isidentifier() else _BARE)


def _parse_brackets(
    text: str, at: int, depth: int, layouts: PartsByValue | None, type_part: TextPart | None = None
) -> tuple[Value, int]:
    """Return the struct or list whose contents begin at `at`, and the offset after its bracket.

    `type_part` is the type's path before an instanced struct's brackets. `layouts`, if given,
    collects where the parts lie. Raise ValueError if the text is malformed, or `depth` too great.
    """
    if depth > MAX_DEPTH:
        raise ValueError("too deep")
    parts = [type_part] if type_part else []
    members: dict[str, Value] = {STRUCT_TYPE: type_part.value} if type_part else {}
    c_arrays: dict[str, list[Value]] = {}  # written as Slots[0]=A,Slots[1]=B
    lower_names: set[str] = set()
    items = []
    # This runs for every member of every struct, so it stays one loop without further calls.
    while not text.startswith(")", at):
        start, key = at, _KEY.match(text, at)
        name, index = key.groups() if key else ("", None)
        value_start = key.end() if key else start
        value, at = _parse_value(text, value_start, depth, layouts)
        if layouts is not None:
            parts.append(TextPart(name, start, value, value_start, at))
        if not key:
            items.append(value)
        elif name.lower() not in lower_names and index in (None, "0"):
            lower_names.add(name.lower())
            members[name] = value
            if index:
                c_arrays[name] = [value]
        elif name in c_arrays and index == str(len(c_arrays[name])):
            c_arrays[name].append(value)
        else:
            raise ValueError("a repeated member")
        if text.startswith(",", at):
            at += 1
        elif not text.startswith(")", at):
            raise ValueError("unclosed")
    for name, elements in c_arrays.items():
        members[name] = List.of(elements, _BARE)
    container = _container(members, items, has_type=type_part is not None)
    if layouts is not None:
        layouts[container] = parts
    return container, at + 1


def _container(members: dict[str, Value], items: list[Value], has_type: bool) -> Value:
    """Return what one pair of brackets held: a list of its items, or else a struct of its members.

    `has_type` says that a type's path came before them. Raise ValueError if they held both.
    """
    if members and items:
        raise ValueError("members beside items")
    if items:
        return List.of(items, _BARE)
    if has_type:
        return Struct.of(members, _INSTANCE)
    return Struct.of(members, _BARE if members else _NOTHING)

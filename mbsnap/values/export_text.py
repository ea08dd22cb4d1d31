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
    """Return whether a file's bytes seem to hold a struct as text, such as (X=1.500000,Y=0.0).

    Unreal rounds the floats in such text to six decimals, which `diff` and `convert` point out.
    """
    return b"=" in data and any(re.search(mark.encode(), data) for mark in _MARKS)


def is_type_path(text: str) -> bool:
    """Return whether the text is just the path of an Unreal type, such as /Script/Game.Tag.

    An FInstancedStruct with no members is written so, and callers may then take it for a struct.
    """
    return re.fullmatch(r"/Script/\w+\.\w+", text) is not None


def may_be_instanced(text: str) -> bool:
    """Return whether non-empty text starts and ends as /Script/Game.Health(Value=1) does.

    That is how Unreal writes an FInstancedStruct as text. This cheap test spares most strings the
    parser.
    """
    return text[:1] == "/" and text[-1] == ")"


def is_instanced(text: str) -> bool:
    """Return whether the text looks like an FInstancedStruct, as /Script/Game.Health(Value=1) does.

    Callers use it to tell such a struct from an ordinary string, before they parse it. A type's
    path and then brackets are enough: what lies between the brackets is not checked.
    """
    return _INSTANCED.fullmatch(text) is not None


def is_bare(value: Value) -> bool:
    """Return whether the value had no quotes in the struct's text that it was parsed from.

    Archer in (Kind=Archer) is one. An edit asks, so that it writes the new value in the same style.
    """
    return value.codec in (_ENUM, _BARE, _NAME)


def as_word(text: str) -> Value | None:
    """Return the text as a value to write without quotes in a struct's text, as in (Kind=Archer).

    Return None if it would then read as something else, so that an edit must quote it. That goes
    for 12 and True, and for text with a comma in it.
    """
    if not _WORD.fullmatch(text):
        return None
    word = _bare_value(text)
    return word if text_of(word) == text else None


def with_brackets(text: str) -> str:
    """Return an FInstancedStruct's text with () added if it is only a path like /Script/Game.Tag.

    Unreal writes a struct without members as that path alone, and the parser needs the brackets.
    """
    return text if text.endswith(")") else f"{text}()"


def parse_instanced(text: str) -> Struct | None:
    """Parse text such as /Script/Game.Health(Value=1) into a struct, or else return None.

    Unreal writes an FInstancedStruct so in a string, and its members can be reached once it is
    parsed.
    """
    return parse(text) if is_instanced(text) else None


def parse_struct(text: str) -> Struct | None:
    """Parse text such as (X=1,Y=2) into a struct, or return None if it has any other form.

    Unreal may write a struct as such a string, and its members can be reached once it is parsed.
    Text that starts with a type's path gives None too.
    """
    return parse(text) if text.startswith("(") else None


def parse(text: str, layouts: PartsByValue | None = None) -> Struct | None:
    """Parse a struct in Unreal's text form, such as (X=1,Y=2), or return None if it is not one.

    If `layouts` is given, it is filled in with where each member and item lies in the text, so that
    an edit can replace one and leave the rest alone.
    """
    try:
        value, end = _parse_value(text, 0, 0, layouts)
    except ValueError:
        return None
    return value if end == len(text) and isinstance(value, Struct) else None


def _parse_value(
    text: str, start: int, depth: int, layouts: PartsByValue | None
) -> tuple[Value, int]:
    """Parse one value of a struct's text, from offset `start`. Return it and the offset after it.

    It may be nested brackets, a quoted string or a bare word. `depth` counts the brackets around
    it, to limit nesting. `layouts`, if given, collects where members and items lie, for edits.
    Raise ValueError if the text is malformed.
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
    """Return the value of an unquoted word in a struct's text, such as 1.5 in (X=1.5).

    The text has no types, so the word's look decides: a number, a bool, an enum's value, or text.
    """
    if number := _NUMBER.fullmatch(word):
        integer, real = number.groups()
        # Unreal prints floats with six decimals, and ROUNDED marks them so for a diff.
        return Scalar(int(integer), _BARE) if integer else Scalar(float(real), ROUNDED)
    if word in ("True", "False"):
        return Scalar(word == "True", _BARE)
    if not word:
        return List.of([], _BARE)  # an empty container is written as nothing
    return Scalar(word, _ENUM if word.isidentifier() else _BARE)


def _parse_brackets(
    text: str, at: int, depth: int, layouts: PartsByValue | None, type_part: TextPart | None = None
) -> tuple[Value, int]:
    """Parse one pair of brackets in Unreal's text: a struct like (X=1,Y=2), or a list like (A,B).

    `at` is the offset after the opening bracket. Return the value, and the offset after the closing
    one. `type_part` has the struct's type, such as /Script/Game.Health, and its offsets, if one
    came before the brackets. `layouts`, if given, collects where members and items lie, for edits.
    Raise ValueError if the text is malformed, or if `depth`, the count of open brackets, is too
    great.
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
    """Return what one pair of brackets in Unreal's text held, as a list or a struct.

    The parser has collected named `members`, as in (X=1), or unnamed `items`, as in (A,B). Raise
    ValueError if it has both. `has_type` says that a type's path came first: an FInstancedStruct.
    """
    if members and items:
        raise ValueError("members beside items")
    if items:
        return List.of(items, _BARE)
    # Each reader (codec) here only marks how the value was written, for diffs and edits.
    if has_type:
        return Struct.of(members, _INSTANCE)
    return Struct.of(members, _BARE if members else _NOTHING)

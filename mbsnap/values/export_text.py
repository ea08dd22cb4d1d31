"""Structs as Unreal's ExportText spells them: /Script/Game.Health(Value=1.500000,Tags=(A,B))."""

import re

from mbsnap.values.model import ENUM, MAX_DEPTH, NAME, Codec, List, Scalar, Struct, Value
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
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
ROUNDED, _NOTHING, _INSTANCE = Codec("rounded"), Codec("nothing"), Codec("instanced")


def occurs_in(data: bytes) -> bool:
    """Whether a file holds a struct in this form."""
    return b"=" in data and any(re.search(mark.encode(), data) for mark in _MARKS)


def is_type_path(text: str) -> bool:
    """An instanced struct with no members is its type's path alone."""
    return re.fullmatch(r"/Script/\w+\.\w+", text) is not None


def may_be_instanced(text: str) -> bool:
    return text[:1] == "/" and text[-1] == ")"


def parse_instanced(text: str) -> Struct | None:
    match = _INSTANCED.fullmatch(text)
    members = parse_struct(match[2]) if match else None
    return _instance(match[1], members) if match and members else None


def parse_struct(text: str) -> Struct | None:
    """None when the text is not exactly one struct."""
    if not text.startswith("("):
        return None
    try:
        value, end = _value(text, 0, 0)
    except ValueError:
        return None
    return value if end == len(text) and isinstance(value, Struct) else None


def _instance(path: str, body: Struct) -> Struct:
    return Struct.of({STRUCT_TYPE: Scalar(path, NAME), **dict(body.members())}, _INSTANCE)


def _value(text: str, at: int, depth: int) -> tuple[Value, int]:
    if text.startswith("(", at):
        return _group(text, at + 1, depth + 1)
    atom = _ATOM.match(text, at)
    assert atom, "it matches nothing at all too"
    if atom[1]:
        string = re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), atom[1][1:-1])
        return Scalar(string), atom.end()
    word = atom[2].strip()
    if re.fullmatch(_TYPE_PATH, word.partition("(")[0]) and text[atom.start(2)] == "/":
        path = word.partition("(")[0]
        if text.startswith("(", atom.start(2) + len(path)):
            members, end = _group(text, atom.start(2) + len(path) + 1, depth + 1)
            if not isinstance(members, Struct):
                raise ValueError("an instanced struct with no member names")
            return _instance(path, members), end
    return _word(word), atom.end()


def _word(word: str) -> Value:
    if number := _NUMBER.fullmatch(word):
        return Scalar(int(number[1])) if number[1] else Scalar(float(number[2]), ROUNDED)
    if word in ("True", "False"):
        return Scalar(word == "True")
    if not word:
        return List.of([])  # an empty container is written as nothing
    return Scalar(word, ENUM) if word.isidentifier() else Scalar(word)


def _group(text: str, at: int, depth: int) -> tuple[Value, int]:
    if depth > MAX_DEPTH:
        raise ValueError("too deep")
    members: dict[str, Value] = {}
    arrays: dict[str, list[Value]] = {}
    folded, items = set(), []
    while not text.startswith(")", at):
        key = _KEY.match(text, at)
        value, at = _value(text, key.end() if key else at, depth)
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
    if items:
        return List.of(items), at + 1
    members |= {name: List.of(elements) for name, elements in arrays.items()}
    return Struct.of(members) if members else Struct.of({}, _NOTHING), at + 1

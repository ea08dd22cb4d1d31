"""Unreal's CoreRedirects: the renames that an ini file declares."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from mbsnap.errors import MbsnapError, suggestion
from mbsnap.formats.text import STRAY
from mbsnap.schema.source_text import read_text

_KINDS = ("property", "struct", "class", "enum", "package")
_IGNORED_KINDS = ("function", "object", "asset")
_KEYS = [f"{kind.title()}Redirects" for kind in (*_KINDS, *_IGNORED_KINDS)]
_SECTION = re.compile(r"\[[^\[\]\",]+\]\s*(?:(?:;|//|#).*)?")
_ENTRY = re.compile(r"([-+.!]?)\s*(\w+?)Redirects\b\s*(.*)", re.IGNORECASE)
_ARGUMENTS = re.compile(r'=\s*\(((?:"[^"]*"|[^";])*)\)\s*(?:(?:;|//|#).*)?')
_WORD = r'(?:"[^"]*"|[^\s,()"=]+)'
_PAIR = rf"\(\s*({_WORD})\s*,\s*({_WORD})\s*\)"
# Published ini files omit the bracket that ends a final list of ValueChanges.
_FIELD = re.compile(rf"\s*(\w+)\s*=\s*({_WORD}|\((?:\s*{_PAIR}\s*,?)*\s*(?:\)|$))\s*(?:,\s*|$)")

NESTED = "{} is a nested path, and a redirect can only rename; use `mbsnap migrate --move`"
Declared = Callable[[str], bool]


def _never(name: str) -> bool:
    return False


@dataclass(frozen=True)
class _Redirect:
    kind: str  # one of _KINDS, or "value" for an enumerator
    package: str  # this and the owner are empty when any will do
    owner: str
    old: str
    new: str
    new_package: str
    pattern: str  # of the part of a name that is replaced; empty for all of it
    file: str
    line: int

    def renamed(self, name: str) -> str | None:
        if self.pattern:
            result, count = re.subn(self.pattern, lambda _: self.new, name, count=1, flags=re.I)
            return result if count else None
        return self.new if name.lower() == self.old.lower() else None

    def specificity(self) -> tuple[bool, bool, bool]:
        return not self.pattern, bool(self.owner), bool(self.package)


class ReusedName(NamedTuple):
    """A declared name that a redirect leads from, and the declared name that it leads to."""

    old: str
    new: str
    is_swap: bool  # further redirects lead back, so the old layout had the same names


class Redirects:
    def __init__(self, redirects: Iterable[_Redirect] = ()) -> None:
        self._all = sorted(redirects, key=_Redirect.specificity, reverse=True)
        self._types: dict[tuple[str, str], list[str]] = {}
        self._owned: dict[tuple[str, tuple[str, ...]], list[_Redirect]] = {}

    @classmethod
    def load(cls, paths: Iterable[str], encoding: str | None = None) -> "Redirects":
        return cls(redirect for path in paths for redirect in _read(path, encoding))

    def __bool__(self) -> bool:
        return bool(self._all)

    def member(self, owners: Sequence[str], name: str, declared: Declared = _never) -> str | None:
        """A property's new name. `owners` are the C++ names of its struct and that one's bases."""
        return None if declared(name) else _last(self.member_steps(owners, name), declared)

    def enumerator(self, enum: str, value: str, declared: Declared = _never) -> str | None:
        """An enumerator's new short name. `enum` is the enum's old or new name."""
        return None if declared(value) else _last(self.enumerator_steps(enum, value), declared)

    def reused_members(self, owners: Sequence[str], declared: Sequence[str]) -> list[ReusedName]:
        """Return the redirects that `member` passes over because their old name is declared."""
        return _reused(declared, lambda name: self.member_steps(owners, name))

    def reused_enumerators(self, enum: str, declared: Sequence[str]) -> list[ReusedName]:
        """Return the redirects that `enumerator` passes over because their old name is declared."""
        return _reused(declared, lambda name: self.enumerator_steps(enum, name))

    def type_path(self, path: str, kind: str = "") -> str | None:
        """The new spelling of "/Script/Game.OldTask" or "OldTask", in the same form."""
        return _last(self.type_steps(path, kind))

    def member_steps(self, owners: Sequence[str], name: str) -> list[str]:
        """Each name along a chain of redirects. Unreal takes only the first step."""
        return _follow(name, self._of("property", tuple(map(reflected_name, owners))))

    def new_owner(self, owners: Sequence[str], name: str) -> str:
        """What a property's new name has before its last part."""
        found = (
            one
            for one in self._of("property", tuple(map(reflected_name, owners)))
            if one.renamed(name)
        )
        return _split(next((one.new_package for one in found), ""))[1]

    def enumerator_steps(self, enum: str, value: str) -> list[str]:
        return _follow(value, self._of("value", (_split(enum)[1],)))

    def type_steps(self, path: str, kind: str = "") -> list[str]:
        if (path, kind) not in self._types:
            kinds = (kind, "package") if kind else _KINDS[1:]
            candidates = [item for item in self._all if item.kind in kinds]
            candidates.sort(key=lambda item: item.kind == "package")
            self._types[path, kind] = _follow(path, candidates, _renamed_type)
        return self._types[path, kind]

    def _of(self, kind: str, owners: tuple[str, ...]) -> list[_Redirect]:
        """The redirects for members of these owners under any of their names, nearest first."""
        if (kind, owners) not in self._owned:
            self._owned[kind, owners] = [
                item
                for owner in map(self._latest, (*owners, ""))
                for item in self._all
                if item.kind == kind and self._latest(item.owner) == owner
            ]
        return self._owned[kind, owners]

    def _latest(self, type_name: str) -> str:
        return (self.type_path(type_name) or type_name).lower()


def reflected_name(cpp_name: str) -> str:
    """Structs and classes lose their prefix; enums keep theirs."""
    return cpp_name[1:] if cpp_name.startswith(("F", "U", "A")) else cpp_name


def renamed_type(name: str, redirects: Redirects) -> str:
    """The C++ name that redirects give to a struct, class or enum."""
    reflected = reflected_name(name)
    return name.removesuffix(reflected) + (redirects.type_path(reflected) or reflected)


def redirect_line(struct: str, old: str, new: str, package: str = "") -> str:
    owner = "".join(f"{part}." for part in (package, reflected_name(struct)) if part)
    return f'+PropertyRedirects=(OldName="{owner}{old}",NewName="{owner}{new}")'


def _last(steps: list[str], declared: Declared = _never) -> str | None:
    """A chain ends at the first name that the schema declares."""
    return next(filter(declared, steps), steps[-1]) if steps else None


def _reused(declared: Sequence[str], steps_from: Callable[[str], list[str]]) -> list[ReusedName]:
    spellings = {name.lower(): name for name in declared}
    targets = {}
    for name in declared:
        reached = [
            spellings[step.lower()] for step in steps_from(name) if step.lower() in spellings
        ]
        if reached:
            targets[name] = reached[0]

    def leads_back(start: str) -> bool:
        name: str | None = start
        for _ in targets:
            name = targets.get(name or "")
            if name == start:
                return True
        return False

    return [ReusedName(old, new, leads_back(old)) for old, new in targets.items()]


def _follow(
    name: str,
    redirects: list[_Redirect],
    rename: Callable[[_Redirect, str], str | None] = _Redirect.renamed,
) -> list[str]:
    chain = [name]
    remaining = list(redirects)
    while True:
        steps = ((item, rename(item, chain[-1])) for item in remaining)
        step = next(((item, new) for item, new in steps if new), None)
        if not step:
            return chain[1:]
        item, new = step
        # A rename that keeps the name only moves the owner. A substring may match its own result.
        if item.pattern or new.lower() == chain[-1].lower():
            remaining.remove(item)
        if new.lower() in map(str.lower, chain[:-1]):
            return chain[1:2]  # a cycle has no end, so it gets the one step that Unreal takes
        if new.lower() != chain[-1].lower():
            chain.append(new)


def _renamed_type(item: _Redirect, path: str) -> str | None:
    package, name = _split(path)
    if item.kind == "package":
        moved = item.renamed(package) if package else None
        return f"{moved}.{name}" if moved else None
    new = item.renamed(name)
    if not new or not package:
        return new
    if item.package.lower() not in ("", package.lower()):
        return None
    return f"{item.new_package or package}.{new}"


def _split(path: str) -> tuple[str, str]:
    """What precedes the last name of a path, and that name."""
    before, _, name = path.replace("::", ".").replace(":", ".").rpartition(".")
    return before, name


def _read(file: str, encoding: str | None) -> Iterator[_Redirect]:
    found: list[_Redirect] = []
    section, pending, first_stray = "", "", 0
    for number, line in enumerate(read_text(Path(file), encoding)[0].split("\n"), 1):
        line, pending = pending + line.strip(), ""
        if not line or line.startswith((";", "#", "//")):
            continue
        if _SECTION.fullmatch(line) or (section and line.startswith("[")):
            section = line[1:].partition("]")[0].strip().lower() or section
        elif section != "coreredirects":
            first_stray = first_stray or number
            # Other sections have keys of the same form, so only a misspelt one is refused.
            if _ENTRY.fullmatch(line) and (not section or "redirect" in section):
                cause = "this redirect is ignored here; put the line [CoreRedirects] above it"
                raise MbsnapError(cause, file, f"line {number}")
        elif line.endswith("\\"):
            pending = line.rstrip("\\")
        else:
            found = _applied(found, line, file, number)
    if pending:
        found = _applied(found, pending, file, number)
    if first_stray and not section:
        cause = (
            "this is no ini file: it has no [section]; name one such as Config/DefaultEngine.ini"
        )
        raise MbsnapError(cause, file, f"line {first_stray}")
    yield from found


def _applied(found: list[_Redirect], line: str, file: str, number: int) -> list[_Redirect]:
    """The redirects after one more line: + adds, - removes and ! clears."""
    entry = _ENTRY.fullmatch(line)
    if not entry:
        cause = 'expected a redirect such as +PropertyRedirects=(OldName="A",NewName="B")'
        raise MbsnapError(cause, file, f"line {number}")
    operation, kind = entry[1], entry[2].lower()
    if kind in _IGNORED_KINDS:
        return found
    if STRAY in line:
        cause = "this redirect is not Unicode; name the file's code page with --encoding"
        raise MbsnapError(cause, file, f"line {number}")
    if kind not in _KINDS:
        key = f"{entry[2]}Redirects"
        advice = suggestion(key, _KEYS) or f"; use one of {', '.join(_KEYS)}"
        raise MbsnapError(f"Unreal has no {key} in [CoreRedirects]{advice}", file, f"line {number}")
    if operation == "!":
        return [item for item in found if item.kind.replace("value", "enum") != kind]
    try:
        listed = list(_redirects(kind, _fields(entry[3]), file, number))
    except ValueError as error:
        raise MbsnapError(f"malformed redirect: {error}", file, f"line {number}") from None
    if operation == "-":
        return [item for item in found if replace(item, line=number) not in listed]
    return found + listed


def _fields(text: str) -> dict[str, str]:
    arguments = _ARGUMENTS.fullmatch(text)
    if not arguments:
        raise ValueError("expected =(...) with every bracket and quote closed")
    fields, rest = {}, arguments[1].strip()
    while rest:
        if not (field := _FIELD.match(rest)):
            raise ValueError(f"expected Name=Value at `{rest}`")
        fields[field[1].lower()] = _unquoted(field[2])
        rest = rest[field.end() :]
    return fields


def _unquoted(word: str) -> str:
    return word.strip('"').strip()


def _redirects(kind: str, fields: dict[str, str], file: str, line: int) -> Iterator[_Redirect]:
    old_path, new_path = fields.get("oldname", ""), fields.get("newname", "")
    wildcard = fields.get("matchwildcard", "").lower() == "true"
    (package, old), (new_package, new) = (
        _split(old_path.strip(".") if wildcard else old_path),
        _split(new_path),
    )
    if not old:
        raise ValueError("it has no OldName")
    if kind == "property" and "." in re.sub(r"^/[^.]*\.", "", new_package):
        raise ValueError(NESTED.format(new_path))
    if not new and not fields.keys() & {"valuechanges", "removed", "overrideclassname"}:
        raise ValueError("it has no NewName")
    owner = ""
    if kind == "property":
        package, owner = (package, "") if re.fullmatch(r"/[^.]*", package) else _split(package)
    pattern = re.escape(old) if fields.get("matchsubstring", "").lower() == "true" else ""
    if wildcard and "..." in old_path:
        start = "" if f"...{old}" in old_path or old_path.startswith("...") else "^"
        pattern = start + re.escape(old) + ("" if old_path.endswith("...") else "$")
    if new and fields.get("instanceonly", "").lower() != "true":
        yield _Redirect(kind, package, owner, old, new, new_package, pattern, file, line)
    for pair in re.findall(_PAIR, fields.get("valuechanges", "")):
        before, after = (_split(_unquoted(word))[1] for word in pair)
        yield _Redirect("value", package, old, before, after, "", "", file, line)

"""Everything that a set of sources declares, by name. Files are parsed when first needed."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache

from mbsnap.schema.headers import engine, macros, stock
from mbsnap.schema.headers.files import find_files
from mbsnap.schema.headers.functions import Function, Functions, qualified_names
from mbsnap.schema.headers.members import Property, read_properties, unowned_properties
from mbsnap.schema.headers.scan import Declaration, scan
from mbsnap.schema.headers.source import Source
from mbsnap.schema.source_text import read_text

_REFLECTED = re.compile(r"U(?:STRUCT|CLASS|ENUM|PROPERTY)\s*\(")
_DELEGATE = re.compile(r"DECLARE_DYNAMIC_\w+\s*\(\s*(?:[^,()]+,\s*)??(F\w+)\s*[,)]")
# Loose on purpose: they only choose the files that are worth masking.
_DEFINITIONS = (
    # The second branch passes over a run of calls, which would be searched again from each one.
    re.compile(
        r"\b([FUA]\w+)\s*::\s*\w+\s*\([^;{]*\)[^;{=)]*(?:\{|=\s*default)"
        r"|\b[FUA]\w+\s*::\s*\w+\s*\([^;{]*"
    ),
    re.compile(r"const(?:expr)?\s+[\w:]+\s+(?:\w+::)*(\w+)\s*[={(]"),
    re.compile(r"define[ \t]+(\w+)"),
)


class Index:
    def __init__(self, sources: Sequence[str], encoding: str | None) -> None:
        self._texts = dict(engine.HEADERS)
        self._has_stray_bytes: dict[str, bool] = {}
        for path in find_files(sources):
            self._texts[str(path)], self._has_stray_bytes[str(path)] = read_text(path, encoding)
        self.source = cache(self._source)
        self.properties = cache(read_properties)
        self.functions = cache(self._functions)
        self.find = cache(self._find)
        self.members = cache(self._members)
        self._functions_of = cache(self._read_functions)
        self._qualified_names = cache(qualified_names)
        self._finite: set[Declaration] = set()
        self.delegates: set[str] = set()
        self.unowned_properties: list[tuple[Source, int]] = []
        self._defining: dict[str, list[str]] = defaultdict(list)
        self._declared: dict[str, list[Declaration]] = defaultdict(list)
        for file, text in self._texts.items():
            self._note_definitions(file)
            self.delegates.update(_DELEGATE.findall(text))
            if _REFLECTED.search(text) and not file.lower().endswith(".cpp"):
                declarations = list(scan(self.source(file)))
                self.unowned_properties += unowned_properties(self.source(file), declarations)
                for declaration in declarations:
                    self._declared[declaration.name].append(declaration)
        self._unscanned: dict[str, str] = {}
        for file, text in stock.HEADERS.items():
            name = file.partition(".")[2]
            if name not in self._declared:
                self._texts[file], self._unscanned[name] = text, file
                self._note_definitions(file)

    def _note_definitions(self, file: str) -> None:
        text = self._texts[file]
        for name in {name for pattern in _DEFINITIONS for name in pattern.findall(text)}:
            self._defining[name].append(file)

    def _source(self, file: str) -> Source:
        return Source(file, self._texts[file], self._has_stray_bytes.get(file, False))

    def files_matching(self, pattern: re.Pattern[str]) -> list[tuple[str, list[str]]]:
        return [(file, pattern.findall(text)) for file, text in self._texts.items()]

    def _read_functions(self, owner: Declaration) -> Functions:
        elsewhere = (
            (source, match)
            for source in self.defining(owner.name)
            for match in self._qualified_names(source).get(owner.name, ())
        )
        expansions = macros.expansions(self.defining, owner.source, *owner.body)
        return Functions(owner, expansions, elsewhere)

    def _functions(self, owner: Declaration, name: str) -> list[Function]:
        return self._functions_of(owner).named(name)

    def defining(self, name: str) -> list[Source]:
        """The files that may define a constant or macro, or functions of a type, of this name."""
        return [self.source(file) for file in self._defining.get(name, ())]

    def declarations(self) -> list[Declaration]:
        return [found[-1] for _, found in sorted(self._declared.items())]

    def _find(self, name: str) -> Declaration | None:
        if file := self._unscanned.pop(name, None):
            self._declared[name] += scan(self.source(file))
        found = self._declared.get(name, [])
        own = [declaration for declaration in found if not is_engine(declaration)]
        for other in own[1:]:
            if other.code != own[0].code:
                first = f"{own[0].source.file} line {own[0].source.line(own[0].at)}"
                raise other.source.error(
                    other.at, f"{name} is defined differently in {first}; name only one of them"
                )
        return next(iter(own or found), None)

    def lineage(self, declaration: Declaration) -> list[Declaration]:
        """The type and those of its bases that are defined, nearest first."""
        line = [declaration]
        while (base := self.find(line[-1].base)) and base.kind != "enum":
            if base in line:
                raise base.source.error(base.at, f"{base.name} inherits from itself")
            line.append(base)
        return line

    def undefined_base(self, declaration: Declaration) -> str:
        """The base that may hold members which the sources do not show, or ""."""
        base = self.lineage(declaration)[-1].base
        return "" if base in engine.EMPTY_BASES else base

    def _members(self, declaration: Declaration) -> dict[str, Property]:
        """Own members first, then inherited ones, as Unreal writes them."""
        found: dict[str, Property] = {}
        for owner in self.lineage(declaration):
            for member in self.properties(owner):
                found.setdefault(member.name, member)
        return found

    def require_finite(self, struct: Declaration, holders: tuple[Declaration, ...] = ()) -> None:
        """Refuse a struct that holds itself by value, as a compiler does."""
        for member in [] if struct in self._finite else self.members(struct).values():
            inner = self.find(member.type.name)
            if inner and inner.kind != "enum":
                if inner in (*holders, struct):
                    cause = f"{inner.name} contains itself through {member.name}"
                    raise member.owner.source.error(member.at, cause)
                self.require_finite(inner, (*holders, struct))
        self._finite.add(struct)


def is_engine(declaration: Declaration) -> bool:
    return declaration.source.file in engine.HEADERS or declaration.source.file in stock.HEADERS

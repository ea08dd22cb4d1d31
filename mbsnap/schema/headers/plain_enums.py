"""Enums without UENUM. They are no types of a schema, but initialisers use their numbers."""

import re
from collections import defaultdict
from functools import cache, cached_property

from mbsnap.errors import MbsnapError
from mbsnap.schema.headers import macros
from mbsnap.schema.headers.index import Index
from mbsnap.schema.headers.members import read_enumerators
from mbsnap.schema.headers.scan import Declaration
from mbsnap.schema.headers.source import Source

_HEAD = re.compile(r"\benum\b\s*+(class\b|struct\b)?\s*+(\w*+)\s*+(?::[\w\s:]+)?\{")
_BODY = re.compile(r"\benum\b[^;{}]*+\{([^}]*)")  # loose: it only chooses the files to mask


class PlainEnums:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._in_file = cache(self._read)

    def declaring(self, name: str, user: Source) -> list[Declaration]:
        """The enums, as seen from `user`, with an enumerator of this full name."""
        return [
            enum
            for file in self._files.get(name.rpartition("::")[2], ())
            if file == user.file or not file.lower().endswith(".cpp")
            for enum in self._in_file(file).get(name, ())
        ]

    @cached_property
    def _files(self) -> dict[str, list[str]]:
        files = defaultdict(list)
        for file, bodies in self._index.files_matching(_BODY):
            for word in set(re.findall(r"\w+", " ".join(bodies))):
                files[word].append(file)
        return files

    def _read(self, file: str) -> dict[str, list[Declaration]]:
        source, found = self._index.source(file), defaultdict(list)
        for head in _HEAD.finditer(source.mask):
            scopes = source.scopes(head.start())
            if scopes is None or source.conditions(head.start()):
                continue
            full = "::".join(filter(None, [*scopes, head[2]]))
            try:
                body = (head.end(), source.after_bracket(head.end() - 1) - 1)
                enum = Declaration("enum", full, source, head.start(), body, set())
                names = [item.name for item in read_enumerators(enum)]
            except MbsnapError:
                continue  # Unreal does not parse it either, so it may hold anything
            # A macro or an #include may stand for any number of enumerators.
            if "#include" not in source.text[slice(*body)] and not any(
                macros.definitions(self._index.defining, name) for name in names
            ):
                for prefix in {full} if head[1] else {full, "::".join(scopes)}:
                    for name in names:
                        found[f"{prefix}::{name}".removeprefix("::")].append(enum)
        return found

"""Finds enums without UENUM.

They are no types of a schema, but initialisers and array sizes use their numbers:

    namespace EShelf { enum Type { Low, High, Count }; }
    UPROPERTY() int32 Pots[EShelf::Count];
"""

import re
from collections import defaultdict
from functools import cache, cached_property

from mbsnap.errors import MbsnapError
from mbsnap.schema.headers.index import Index
from mbsnap.schema.headers.members import read_enumerators
from mbsnap.schema.headers.scan import Declaration
from mbsnap.schema.headers.source import CppSource, is_cpp_file

_HEAD = re.compile(
    r"\benum\b\s*+(?P<scoped>class\b|struct\b)?\s*+(?P<name>\w*+)\s*+(?::[\w\s:]+)?\{"
)
_BODY = re.compile(r"\benum\b[^;{}]*+\{([^}]*)")  # loose: it only chooses the files to mask


class PlainEnums:
    """Looks up enumerators in every enum of the sources, whether or not it has a UENUM."""

    def __init__(self, index: Index) -> None:
        """Prepare to find C++ enums, even without UENUM, for use in defaults and array sizes.

        `index` holds the project's files. Each is searched only when a wanted enumerator may be in
        it.
        """
        self._index = index
        self._enums_in = cache(self._read_file)

    def declaring(self, name: str, used_in: CppSource) -> list[Declaration]:
        """Return the C++ enums that have an enumerator such as `EShelf::Low`, to learn its number.

        `used_in` is the file that uses the `name`. It can see its own enums, and those of any
        header.
        """
        short_name = name.rpartition("::")[2]
        return [
            enum
            for file in self._files_by_word.get(short_name, ())
            if file == used_in.file or not is_cpp_file(file)
            for enum in self._enums_in(file).get(name, ())
        ]

    @cached_property
    def _files_by_word(self) -> dict[str, list[str]]:
        """Return, for each word, the C++ files that have it in an enum's body.

        A search for an enumerator then needs to parse only those files.
        """
        files = defaultdict(list)
        for file, text in self._index.texts.items():
            for word in set(re.findall(r"\w+", " ".join(_BODY.findall(text)))):
                files[word].append(file)
        return files

    def _read_file(self, file: str) -> dict[str, list[Declaration]]:
        """Return a C++ file's enums by each full name of their enumerators, such as `EShelf::Low`.

        This gives the number of an enumerator that a default uses. An enum in a function or under
        an #if is left out, as is one whose enumerators are not all known.
        """
        source = self._index.source(file)
        by_enumerator = defaultdict(list)
        for head in _HEAD.finditer(source.mask):
            scopes = source.scopes(head.start())
            if scopes is None or source.conditions(head.start()):
                continue
            enum_name = "::".join(filter(None, [*scopes, head["name"]]))
            try:
                body = (head.end(), source.after_bracket(head.end() - 1) - 1)
                enum = Declaration("enum", enum_name, source, head.start(), body, specifiers=set())
                names = [enumerator.name for enumerator in read_enumerators(enum)]
            except MbsnapError:
                continue  # Unreal does not parse it either, so it may hold anything
            if self._may_have_more(enum, names):
                continue
            # Unless it is an `enum class`, its enumerators can also be used without its name.
            prefixes = {enum_name} if head["scoped"] else {enum_name, "::".join(scopes)}
            for prefix in prefixes:
                for name in names:
                    by_enumerator[f"{prefix}::{name}".removeprefix("::")].append(enum)
        return by_enumerator

    def _may_have_more(self, enum: Declaration, names: list[str]) -> bool:
        """Return whether an #include or a macro may add to the enumerator `names` of a C++ enum.

        The numbers of those that were read could then be wrong, so the enum is not used.
        """
        start, end = enum.body
        return "#include" in enum.source.text[start:end] or any(map(self._index.is_macro, names))

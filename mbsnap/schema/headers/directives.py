"""A file's preprocessor lines: the macros that it defines, and the branches of its #ifs.

Only `#if 0` and `#if 1` are decided. Any other condition depends on the build, so its branches
stay in the code, and whatever they decide is treated as unknown.
"""

import re
from typing import NamedTuple

from mbsnap.schema.headers.spans import Region, TextSpan, has_balanced_brackets

_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(?P<word>\w*)(?P<rest>(?:\\\n|[^\n])*)", re.MULTILINE)


class Define(NamedTuple):
    """One #define of a macro."""

    position: int
    text: str  # what follows the name: any parameters, and then the replacement


class Directives:
    """What the preprocessor lines of one file say."""

    def __init__(self, code: str, mask: str) -> None:
        """Read a C++ file's #defines and #ifs, to learn which code to skip and which is in doubt.

        `code` is the file without comments. `mask` is the same with its strings blanked, so that no
        text in one is taken for a directive.
        """
        self.defines: dict[str, list[Define]] = {}  # by the macro's name
        self.hidden: list[TextSpan] = []  # the directives themselves, and branches to leave out
        self.undecided: list[Region] = []  # branches that the build decides, labelled by condition
        open_ifs: list[list[Region]] = []  # the branches so far of each #if that has not ended
        for directive in _DIRECTIVE.finditer(mask):
            self.hidden.append(directive.span())
            word, rest = directive["word"], directive["rest"].strip()
            if word == "define":
                self._add_define(directive.start(), code[directive.start("rest") : directive.end()])
            elif word in ("if", "ifdef", "ifndef"):
                condition = f"!{rest}" if word == "ifndef" else rest
                open_ifs.append([Region(condition, directive.end())])
            elif word in ("elif", "else", "endif") and open_ifs:
                branches = open_ifs[-1]
                branches[-1].end = directive.start()
                if word == "endif":
                    self._sort_branches(open_ifs.pop(), mask)
                else:
                    branches.append(Region(rest or "else", directive.end()))

    def _add_define(self, position: int, line: str) -> None:
        """Record a #define by the macro's name, since a default or a struct's body may use it.

        `position` is its offset in the file, and `line` is what follows the word "define".
        """
        definition = line.replace("\\\n", " ").strip()
        name = re.split(r"\W", definition, maxsplit=1)[0]
        self.defines.setdefault(name, []).append(Define(position, definition.removeprefix(name)))

    def _sort_branches(self, branches: list[Region], mask: str) -> None:
        """Decide, for each branch of one whole #if, whether its code is to be read or skipped.

        `branches` are the stretches of the file under that #if and its #elifs and #else, in order.
        One that is never built, as under `#if 0`, goes into `hidden`. One that depends on the build
        goes into `undecided`, which makes the defaults in it unknown. `mask` is the file's text
        without comments and strings, in which brackets are counted.
        """
        # A branch's label is its condition, or "else".
        kept = [branch for branch in branches if branch.label != "0"]
        if kept:
            first = kept[0]
            is_certain = first.label in ("1", "else")
            # Branches that each open the same bracket cannot all stay.
            if is_certain or not has_balanced_brackets(mask[first.start : first.end]):
                kept = [first]
            if not is_certain:
                self.undecided += kept
        self.hidden += [(branch.start, branch.end) for branch in branches if branch not in kept]

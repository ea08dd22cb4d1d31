"""One C++ file, masked so that brackets and macros can be found by position."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from functools import cached_property

from mbsnap.errors import MbsnapError
from mbsnap.formats.text import STRAY
from mbsnap.schema.headers.nesting import Nesting, Region

_TOKEN = re.compile(
    r"""(?=[/"'R])(?:(?P<comment>//(?:\\\n|[^\n])*|/\*.*?(?:\*/|\Z))
    |R"(?P<fence>\w*)\(.*?\)(?P=fence)"
    |"(?:\\.|[^"\\\n])*"
    |(?<![0-9A-Fa-f])'(?:\\.|[^'\\\n])*')""",
    re.DOTALL | re.VERBOSE,
)
_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(\w*)((?:\\\n|[^\n])*)", re.MULTILINE)
_BRACKET = re.compile(r"[(){}]")
_STATEMENT_PART = re.compile(r"[(){};]")
_SPECIFIER = re.compile(r"(?:^|,)\s*(\w+)(?:\s*=?\s*(\())?")
_SCOPE_HEAD = re.compile(
    r"\bnamespace\s*([\w:]*)\s*$|\b(?:struct|class)\s+(?:\w+_API\s+)?(\w+)[^()]*$"
)
_CONSTANT = re.compile(r"\bconst(?:expr)?\s+([\w:]+)\s+((?:\w+::)*(?P<short>\w+))\s*(?=[={(])")
_CODE = "()"  # the label of a block that is no namespace or type
_AT_MOST_A_LINE_END = re.compile(r"[^\S\n]*+\n?[^\S\n]*+")
_REST_OF_LINE = re.compile(r"[ \t;]*+")

Span = tuple[int, int]


def blank(text: str, spans: list[Span]) -> str:
    """Spaces in place of the spans, so that every other character keeps its position."""
    pieces, done = [], 0
    for start, end in sorted(spans):
        if end > done:
            start = max(start, done)
            pieces += [text[done:start], " " * (end - start)]
            done = end
    return "".join([*pieces, text[done:]])


def grouped(matches: Iterable[re.Match[str]], group: str) -> dict[str, list[re.Match[str]]]:
    """One search then serves for every name."""
    found: dict[str, list[re.Match[str]]] = {}
    for match in matches:
        found.setdefault(match[group], []).append(match)
    return found


class Source:
    """`code` is the text without comments, directives and dead branches; `mask` also has no
    string contents. All three share their positions."""

    def __init__(self, file: str, text: str, has_stray_bytes: bool = False) -> None:
        self.file = file
        self.text = text
        self._comments: list[Span] = []
        strings: list[Span] = []
        for token in _TOKEN.finditer(text):
            if token[0].startswith("/*") and not token[0].endswith("*/"):
                raise self.error(token.start(), "the comment here is never closed")
            if token["comment"]:
                self._comments.append(token.span())
            else:
                strings.append((token.start() + 1, token.end() - 1))
        code = blank(text, self._comments)
        mask = blank(code, strings)
        if has_stray_bytes:
            # Text in a code page can be valid UTF-8 by chance, so no literal of this file is
            # trusted beyond ASCII. The literals are what the mask has blanked.
            code = re.sub(r"[^\0-\x7f]", lambda c: STRAY if mask[c.start()] == " " else c[0], code)
        self._undecided: list[Region] = []
        self.defines: dict[str, list[tuple[int, str]]] = {}  # the place, and what follows the name
        hidden = self._preprocess(code, mask)
        self._branches = Nesting(self._undecided)
        self.code = blank(code, hidden)
        self.mask = blank(mask, hidden)

    def _preprocess(self, code: str, mask: str) -> list[Span]:
        hidden: list[Span] = []
        groups: list[list[Region]] = []
        for directive in _DIRECTIVE.finditer(mask):
            hidden.append(directive.span())
            word, rest = directive[1], directive[2].strip()
            if word == "define":
                definition = code[directive.start(2) : directive.end()]
                definition = definition.replace("\\\n", " ").strip()
                name = re.split(r"\W", definition, maxsplit=1)[0]
                found = (directive.start(), definition.removeprefix(name))
                self.defines.setdefault(name, []).append(found)
            elif word in ("if", "ifdef", "ifndef"):
                groups.append([Region(f"!{rest}" if word == "ifndef" else rest, directive.end())])
            elif word in ("elif", "else", "endif") and groups:
                groups[-1][-1].end = directive.start()
                if word == "endif":
                    hidden += self._dead_branches(groups.pop(), mask)
                else:
                    groups[-1].append(Region(rest or "else", directive.end()))
        return hidden

    def _dead_branches(self, group: list[Region], mask: str) -> list[Span]:
        live = [branch for branch in group if branch.label != "0"]
        if live:
            first = live[0]
            body = mask[first.start : first.end]
            certain = first.label in ("1", "else")
            # Branches that each open the same bracket cannot all stay.
            if certain or any(body.count(a) != body.count(b) for a, b in ("{}", "()")):
                live = [first]
            if not certain:
                self._undecided += live
        return [(branch.start, branch.end) for branch in group if branch not in live]

    def conditions(self, at: int) -> list[str]:
        """The #if conditions around a position."""
        return [branch.label for branch in self._branches.touching(at, at)]

    def added_conditions(self, outer: int, start: int, end: int) -> list[str]:
        """The #if conditions around any part of a span that are not also around `outer`."""
        branches = self._branches.touching(start, end)
        return [branch.label for branch in branches if not branch.holds(outer)]

    def line(self, at: int) -> int:
        return bisect_left(self._line_ends, at) + 1

    @cached_property
    def _line_ends(self) -> list[int]:
        return [end.start() for end in re.finditer("\n", self.text)]

    def error(self, at: int, cause: str) -> MbsnapError:
        return MbsnapError(cause, self.file, f"line {self.line(at)}")

    def after_bracket(self, opening: int) -> int:
        """The position after the bracket that closes the one at `opening`."""
        opened = [opening]
        for bracket in _BRACKET.finditer(self.mask, opening + 1):
            if bracket[0] in "({":
                opened.append(bracket.start())
            elif self.mask[opened[-1]] + bracket[0] not in ("()", "{}"):
                if bracket[0] == ")":
                    raise self.error(bracket.start(), "the ) here closes nothing")
                break
            else:
                opened.pop()
                if not opened:
                    return bracket.end()
        raise self.error(opened[-1], f"the {self.mask[opened[-1]]} here is never closed")

    def after_macro(self, opening: int) -> int:
        """The start of what a reflection macro marks. Unreal allows a semicolon between them."""
        at = self.after_bracket(opening)
        while self.mask[at : at + 1] in (" ", "\t", "\n", ";"):
            at += 1
        return at

    def statement_end(self, at: int) -> int | None:
        """The position of the next semicolon at this depth."""
        while (part := _STATEMENT_PART.search(self.mask, at)) and part[0] in "({":
            at = self.after_bracket(part.start())
        return part.start() if part and part[0] == ";" else None

    def outline(self, start: int, end: int) -> str:
        """The mask from start to end, with the contents of every bracket blanked."""
        inner, at = [], start
        while bracket := _BRACKET.search(self.mask, at, end):
            at = self.after_bracket(bracket.start()) if bracket[0] in "({" else bracket.end()
            inner.append((bracket.end() - start, max(at - 1, bracket.end()) - start))
        return blank(self.mask[start:end], inner)

    def specifiers(self, opening: int) -> set[str]:
        """The lower-case names in a macro's brackets, without values. Metadata is `meta.name`."""
        start, end = opening + 1, self.after_bracket(opening) - 1
        names = set()
        for item in _SPECIFIER.finditer(self.outline(start, end)):
            names.add(name := item[1].lower())
            if name == "meta" and item[2]:
                names |= {f"meta.{key}" for key in self.specifiers(start + item.start(2))}
        return names

    @cached_property
    def constants(self) -> dict[str, list[re.Match[str]]]:
        """By short name: the type, the name as written and the start of the value."""
        return grouped(_CONSTANT.finditer(self.mask), "short")

    def scopes(self, at: int) -> list[str] | None:
        """The namespaces and types around a position; None in a function or parentheses."""
        names = [block.label for block in self._blocks.touching(at, at)]
        return None if _CODE in names else [name for name in names if name]

    @cached_property
    def _blocks(self) -> Nesting:
        blocks, head = [], 0
        opened: list[Region] = []
        for part in _STATEMENT_PART.finditer(self.mask):
            if part[0] in "({":
                scope = (
                    _SCOPE_HEAD.search(self.mask, head, part.start()) if part[0] == "{" else None
                )
                opened.append(Region((scope[1] or scope[2] or "") if scope else _CODE, part.end()))
            elif part[0] in ")}" and opened:
                opened[-1].end = part.start()
                blocks.append(opened.pop())
            head = part.end()
        return Nesting(blocks)

    def description(self, start: int, end: int) -> str:
        """The comment right above a declaration, or else the one that ends its last line."""
        comments: list[str] = []
        for position in reversed(range(bisect_right(self._comments, (start, start)))):
            first, last = self._comments[position]
            if not _AT_MOST_A_LINE_END.fullmatch(self.text, last, start):
                break
            if self.text[self.text.rfind("\n", 0, first) + 1 : first].strip():
                break  # it ends a line of code
            comments.insert(0, self.text[first:last])
            start = first
        if not comments:
            following = bisect_right(self._comments, (end, end))
            comments = [
                self.text[first:last]
                for first, last in self._comments[following : following + 1]
                if _REST_OF_LINE.fullmatch(self.text, end, first)
            ]
        lines = (line for comment in comments for line in comment.removesuffix("*/").split("\n"))
        return " ".join(" ".join(re.sub(r"^\s*[/*]+[!<]*|\*+$", "", x) for x in lines).split())

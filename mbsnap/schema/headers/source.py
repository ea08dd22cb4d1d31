"""One C++ file, masked so that brackets and macros can be found by position."""

import re
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property

from mbsnap.errors import MbsnapError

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


@dataclass
class _Branch:
    condition: str
    start: int
    end: int = 0


class Source:
    """`code` is the text without comments, directives and dead branches; `mask` also has no
    string contents. All three share their positions."""

    def __init__(self, file: str, text: str) -> None:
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
        self._branches: list[_Branch] = []
        self.defines: list[tuple[int, str]] = []
        hidden = self._preprocess(code, mask)
        self.code = blank(code, hidden)
        self.mask = blank(mask, hidden)

    def _preprocess(self, code: str, mask: str) -> list[Span]:
        hidden: list[Span] = []
        groups: list[list[_Branch]] = []
        for directive in _DIRECTIVE.finditer(mask):
            hidden.append(directive.span())
            word, rest = directive[1], directive[2].strip()
            if word == "define":
                definition = code[directive.start(2) : directive.end()]
                self.defines.append((directive.start(), definition.replace("\\\n", " ").strip()))
            elif word in ("if", "ifdef", "ifndef"):
                groups.append([_Branch(f"!{rest}" if word == "ifndef" else rest, directive.end())])
            elif word in ("elif", "else", "endif") and groups:
                groups[-1][-1].end = directive.start()
                if word == "endif":
                    hidden += self._dead_branches(groups.pop(), mask)
                else:
                    groups[-1].append(_Branch(rest or "else", directive.end()))
        return hidden

    def _dead_branches(self, group: list[_Branch], mask: str) -> list[Span]:
        live = [branch for branch in group if branch.condition != "0"]
        if live:
            first = live[0]
            body = mask[first.start : first.end]
            certain = first.condition in ("1", "else")
            # Branches that each open the same bracket cannot all stay.
            if certain or any(body.count(a) != body.count(b) for a, b in ("{}", "()")):
                live = [first]
            if not certain:
                self._branches += live
        return [(branch.start, branch.end) for branch in group if branch not in live]

    def conditions(self, at: int) -> list[str]:
        """The #if conditions around a position."""
        return [branch.condition for branch in self._branches if branch.start <= at < branch.end]

    def added_conditions(self, outer: int, start: int, end: int) -> list[str]:
        """The #if conditions around any part of a span that are not also around `outer`."""
        return [
            branch.condition
            for branch in self._branches
            if branch.start <= end and start < branch.end and not branch.start <= outer < branch.end
        ]

    def line(self, at: int) -> int:
        return self.text.count("\n", 0, at) + 1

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

    def scopes(self, at: int) -> list[str] | None:
        """The namespaces and types around a position; None in a function or parentheses."""
        names = [name for start, end, name in self._blocks if start < at < end]
        return None if None in names else [name for name in names if name]

    @cached_property
    def _blocks(self) -> list[tuple[int, int, str | None]]:
        blocks, head = [], 0
        opened: list[tuple[int, str | None]] = []
        for part in _STATEMENT_PART.finditer(self.mask):
            if part[0] in "({":
                scope = (
                    _SCOPE_HEAD.search(self.mask, head, part.start()) if part[0] == "{" else None
                )
                opened.append((part.start(), (scope[1] or scope[2] or "") if scope else None))
            elif part[0] in ")}" and opened:
                start, name = opened.pop()
                blocks.append((start, part.start(), name))
            head = part.end()
        return blocks

    def description(self, start: int, end: int) -> str:
        """The comment right above a declaration, or else the one that ends its last line."""
        following = bisect_right(self._comments, (start, start))
        comments: list[str] = []
        for first, last in reversed(self._comments[:following]):
            gap = self.text[last:start]
            ends_a_line = self.text[self.text.rfind("\n", 0, first) + 1 : first].strip()
            if gap.strip() or gap.count("\n") > 1 or ends_a_line:
                break
            comments.insert(0, self.text[first:last])
            start = first
        if not comments:
            comments = [
                self.text[first:last]
                for first, last in self._comments[bisect_right(self._comments, (end, end)) :][:1]
                if not self.text[end:first].strip(" \t;")
            ]
        lines = (line for comment in comments for line in comment.removesuffix("*/").split("\n"))
        return " ".join(" ".join(re.sub(r"^\s*[/*]+[!<]*|\*+$", "", x) for x in lines).split())

"""One C++ file, masked so that brackets and macros can be found by position."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from functools import cached_property

from mbsnap.errors import MbsnapError
from mbsnap.formats.text import STRAY
from mbsnap.schema.headers.directives import Directives
from mbsnap.schema.headers.spans import Nesting, Region, TextSpan, blank

# A comment, a raw string, a string or a character. A quote after a digit is a separator: 1'000.
_COMMENT_OR_LITERAL = re.compile(
    r"""(?=[/"'R])(?:(?P<comment>//(?:\\\n|[^\n])*|/\*.*?(?:\*/|\Z))
    |R"(?P<fence>\w*)\(.*?\)(?P=fence)"
    |"(?:\\.|[^"\\\n])*"
    |(?<![0-9A-Fa-f])'(?:\\.|[^'\\\n])*')""",
    re.DOTALL | re.VERBOSE,
)
_BRACKET = re.compile(r"[(){}]")
_BRACKET_OR_SEMICOLON = re.compile(r"[(){};]")
_SPECIFIER = re.compile(r"(?:^|,)\s*(?P<name>\w+)(?:\s*=?\s*(?P<opening>\())?")
# What comes before the brace of a namespace, a struct or a class.
_SCOPE_HEAD = re.compile(
    r"\bnamespace\s*(?P<namespace>[\w:]*)\s*$"
    r"|\b(?:struct|class)\s+(?:\w+_API\s+)?(?P<type>\w+)[^()]*$"
)
_CONSTANT = re.compile(
    r"\bconst(?:expr)?\s+(?P<type>[\w:]+)\s+(?P<name>(?:\w+::)*(?P<short>\w+))\s*(?=[={(])"
)
_NO_SCOPE = "()"  # the label of a block that is no namespace or type
_AT_MOST_A_LINE_END = re.compile(r"[^\S\n]*+\n?[^\S\n]*+")
_REST_OF_LINE = re.compile(r"[ \t;]*+")
_COMMENT_MARKS = re.compile(r"^\s*[/*]+[!<]*|\*+$")


class CppSource:
    """A C++ file in three forms, in which each character keeps its position.

    text    FString Name = "a;b"; // note
    code    FString Name = "a;b";           no comments, directives or branches of `#if 0`
    mask    FString Name = "   ";           nor the contents of strings

    Searches run on the mask, where every bracket and semicolon is a real one.
    """

    def __init__(self, file: str, text: str, has_stray_bytes: bool = False) -> None:
        """Mask a file's text. `has_stray_bytes` says that some of its bytes did not decode."""
        self.file = file
        self.text = text
        self._comments, literals = self._find_comments_and_literals()
        code = blank(text, self._comments)
        mask = blank(code, literals)
        if has_stray_bytes:
            code = _distrust_literals(code, mask)
        directives = Directives(code, mask)
        self.defines = directives.defines
        self._branches = Nesting(directives.undecided)
        self.code = blank(code, directives.hidden)
        self.mask = blank(mask, directives.hidden)

    def _find_comments_and_literals(self) -> tuple[list[TextSpan], list[TextSpan]]:
        """Return the spans of the comments, and of what lies between each literal's quotes."""
        comments, literals = [], []
        for token in _COMMENT_OR_LITERAL.finditer(self.text):
            if token[0].startswith("/*") and not token[0].endswith("*/"):
                raise self.error(token.start(), "the comment here is never closed")
            if token["comment"]:
                comments.append(token.span())
            else:
                literals.append((token.start() + 1, token.end() - 1))
        return comments, literals

    def conditions(self, position: int) -> list[str]:
        """Return the conditions of the #ifs around a position, outermost first."""
        return [branch.label for branch in self._branches.around(position)]

    def added_conditions(self, start: int, end: int, *, beyond: int) -> list[str]:
        """Return the #if conditions around any part of a span, but not around position `beyond`.

        These are the #ifs that decide the span, in a build that has the code at `beyond`.
        """
        branches = self._branches.touching(start, end)
        return [branch.label for branch in branches if not branch.holds(beyond)]

    def line(self, position: int) -> int:
        """Return the number of the line that holds a position, counting from 1."""
        return bisect_left(self._line_ends, position) + 1

    @cached_property
    def _line_ends(self) -> list[int]:
        """Return the position of every line break, in order."""
        return [line_end.start() for line_end in re.finditer("\n", self.text)]

    def error(self, position: int, cause: str) -> MbsnapError:
        """Return an error, for the caller to raise, that names this file and a position's line."""
        return MbsnapError(cause, self.file, f"line {self.line(position)}")

    def after_bracket(self, opening: int) -> int:
        """Return the position after the bracket that closes the one at `opening`, or raise."""
        still_open = [opening]
        for bracket in _BRACKET.finditer(self.mask, opening + 1):
            if bracket[0] in "({":
                still_open.append(bracket.start())
            elif self.mask[still_open[-1]] + bracket[0] in ("()", "{}"):
                still_open.pop()
                if not still_open:
                    return bracket.end()
            elif bracket[0] == ")":
                raise self.error(bracket.start(), "the ) here closes nothing")
            else:
                break
        unclosed = still_open[-1]
        raise self.error(unclosed, f"the {self.mask[unclosed]} here is never closed")

    def after_macro(self, opening: int) -> int:
        """Return where the declaration starts that a macro such as UPROPERTY(...) marks.

        `opening` is the position of the macro's bracket. Unreal allows a semicolon after a macro.
        """
        position = self.after_bracket(opening)
        while self.mask[position : position + 1] in (" ", "\t", "\n", ";"):
            position += 1
        return position

    def statement_end(self, position: int) -> int | None:
        """Return the position of the next semicolon outside brackets, or None if the block ends."""
        while mark := _BRACKET_OR_SEMICOLON.search(self.mask, position):
            if mark[0] not in "({":
                return mark.start() if mark[0] == ";" else None
            position = self.after_bracket(mark.start())
        return None

    def outline(self, start: int, end: int) -> str:
        """Return the mask from `start` to `end`, with the contents of every bracket blanked.

        `F(a, b), G{c}` becomes `F(    ), G{ }`, so that a search sees only the outermost level.
        """
        contents, position = [], start
        while bracket := _BRACKET.search(self.mask, position, end):
            position = bracket.end()
            if bracket[0] in "({":
                position = self.after_bracket(bracket.start())
                contents.append((bracket.end() - start, position - 1 - start))
        return blank(self.mask[start:end], contents)

    def specifiers(self, opening: int) -> set[str]:
        """Return the lower-case names in the macro whose bracket is at `opening`, without values.

        `UENUM(Flags, meta=(Bitflags))` gives flags, meta and meta.bitflags.
        """
        start, end = opening + 1, self.after_bracket(opening) - 1
        names = set()
        for specifier in _SPECIFIER.finditer(self.outline(start, end)):
            name = specifier["name"].lower()
            names.add(name)
            if name == "meta" and specifier["opening"]:
                keys = self.specifiers(start + specifier.start("opening"))
                names |= {f"meta.{key}" for key in keys}
        return names

    @cached_property
    def constants(self) -> dict[str, list[re.Match[str]]]:
        """Return the head of each const or constexpr definition, by the last part of its name.

        A match has the groups `type` and `name`, and ends where the constant's initialiser starts.
        """
        return matches_by(_CONSTANT.finditer(self.mask), "short")

    def scopes(self, position: int) -> list[str] | None:
        """Return the names of the namespaces and types around a position, outermost first.

        Return None inside a function or parentheses, where a declaration is only a local one.
        """
        labels = [block.label for block in self._blocks.around(position)]
        return None if _NO_SCOPE in labels else [label for label in labels if label]

    @cached_property
    def _blocks(self) -> Nesting:
        """Return every pair of brackets, labelled with the namespace or type whose body it is."""
        blocks: list[Region] = []
        still_open: list[Region] = []
        head_start = 0
        for mark in _BRACKET_OR_SEMICOLON.finditer(self.mask):
            if mark[0] == "(":
                still_open.append(Region(_NO_SCOPE, mark.end()))
            elif mark[0] == "{":
                head = _SCOPE_HEAD.search(self.mask, head_start, mark.start())
                label = (head["namespace"] or head["type"] or "") if head else _NO_SCOPE
                still_open.append(Region(label, mark.end()))
            elif mark[0] in ")}" and still_open:
                still_open[-1].end = mark.start()
                blocks.append(still_open.pop())
            head_start = mark.end()
        return Nesting(blocks)

    def description(self, start: int, end: int) -> str:
        """Return the comment of the declaration from `start` to `end`, as one line, or "".

        That is the comment right above it, or else the one that ends its last line.
        """
        comments = self._comments_above(start) or self._comments_after(end)
        lines = (line for comment in comments for line in comment.removesuffix("*/").split("\n"))
        return " ".join(word for line in lines for word in _COMMENT_MARKS.sub("", line).split())

    def _comments_above(self, position: int) -> list[str]:
        """Return the comments that lead up to a position, with no empty line or code between."""
        comments: list[str] = []
        for number in reversed(range(bisect_right(self._comments, (position, position)))):
            start, end = self._comments[number]
            if not _AT_MOST_A_LINE_END.fullmatch(self.text, end, position):
                break
            line_start = self.text.rfind("\n", 0, start) + 1
            if self.text[line_start:start].strip():
                break  # it ends a line of code, and describes that
            comments.insert(0, self.text[start:end])
            position = start
        return comments

    def _comments_after(self, position: int) -> list[str]:
        """Return, as a list of one or none, the comment that follows a position on its line."""
        number = bisect_right(self._comments, (position, position))
        if number == len(self._comments):
            return []
        start, end = self._comments[number]
        return [self.text[start:end]] if _REST_OF_LINE.fullmatch(self.text, position, start) else []


def _distrust_literals(code: str, mask: str) -> str:
    """Return the code with STRAY, the mark of an undecoded byte, for all non-ASCII in literals.

    Text in a code page can be valid UTF-8 by chance, so a file with some stray bytes is not
    trusted beyond ASCII. The literals are what `mask` has blanked.
    """
    return re.sub(r"[^\0-\x7f]", lambda char: STRAY if mask[char.start()] == " " else char[0], code)


def matches_by(matches: Iterable[re.Match[str]], group: str) -> dict[str, list[re.Match[str]]]:
    """Return the matches by the text of one group, so that one search serves for every name."""
    by_text: dict[str, list[re.Match[str]]] = {}
    for match in matches:
        by_text.setdefault(match[group], []).append(match)
    return by_text


def is_cpp_file(file: str) -> bool:
    """Return whether a file is a .cpp, whose declarations other files cannot see."""
    return file.lower().endswith(".cpp")

"""JSON as Unreal writes it and people edit it: comments, trailing commas, bare nan and inf.

The structure is found in a strict copy of the same length, and the values in the text itself.
"""

import json
import re
from collections.abc import Iterator

from mbsnap.values.model import MAX_DEPTH, TOO_DEEP

STRING = rb'"(?:[^"\\]++|\\.)*+"'
_COMMENT = rb"//[^\r\n]*+|/\*(?>.*?\*/)"
GAP = rb"(?:[ \t\r\n]++|%s)*+" % _COMMENT
_NON_FINITE = rb"(?i:[-+]?(?:nan|inf(?:inity)?)(?:\([a-z]*\))?)"
_STRICT = rb'[^"/,+\-nNiI\[{]++|%s|[\[{](?:%s,)?|,(?!%s[\]}])|null|[-+](?![nNiI])' % (
    STRING,
    GAP,
    GAP,
)
_NEXT_LOOSE = rb"(?:%s)*+(?:(%s|,)|(%s)(?!\s*:))" % (_STRICT, _COMMENT, _NON_FINITE)
SURROGATE = rb"\\ud(?=[89a-fA-F])|\\uD(?=[89a-fA-F])|\xed(?=[\xa0-\xbf])"


def strict_copy(data: bytes) -> bytes:
    """With spaces for comments and trailing commas, and a string for each non-finite number."""
    copy = bytearray(
        re.sub(SURROGATE, lambda mark: b"\xee" if len(mark[0]) == 1 else b"\\u0", data)
    )
    next_loose, at = re.compile(_NEXT_LOOSE, re.DOTALL).match, 0
    while loose := next_loose(data, at):
        start, at = loose.span(1 if loose[1] else 2)
        copy[start:at] = b" " * (at - start) if loose[1] else b'"%s"' % (b" " * (at - start - 2))
    return bytes(copy)


def keys_and_brackets(strict: bytes, start: int) -> Iterator[tuple[int, re.Match[bytes]]]:
    """Each with the depth after it, to the end of the container that starts here."""
    depth = 0
    for token in re.compile(rb"(%s)(\s*:)?|[\[\]{}]" % STRING, re.DOTALL).finditer(strict, start):
        if not token[1]:
            depth += 1 if token[0] in b"[{" else -1
        if not depth:
            return
        if token[2] or not token[1]:
            yield depth, token


def first_fault(data: bytes, strict: bytes, start: int) -> tuple[int, str]:
    """The place and cause of what makes the text invalid."""
    text = strict.decode("latin-1")  # so that positions are bytes
    try:
        end = json.JSONDecoder(object_pairs_hook=len, parse_int=len).raw_decode(text, start)[1]
    except RecursionError:
        deep = (
            token.start() for depth, token in keys_and_brackets(strict, start) if depth > MAX_DEPTH
        )
        return next(deep, start), TOO_DEEP
    except json.JSONDecodeError as error:
        return error.pos, _cause(error, data)
    end = len(text) - len(text[end:].lstrip(" \t\r\n"))
    if re.match(r",?\s*[{\[]", text[end : end + 80]):
        return end, "a second JSON value starts here: the file holds several snapshots; split it"
    return end, f"unexpected text after the JSON value ({_excerpt(data, end)!r}); remove it"


def _cause(error: json.JSONDecodeError, data: bytes) -> str:
    found, problem = _excerpt(data, error.pos), error.msg.removesuffix(" at").lower()
    if not found or re.fullmatch(r"[-+.\w(]{1,19}", found):
        return f"the JSON ends early ({problem}); the file is cut off"
    if found[0] == '"' and not re.compile(STRING, re.DOTALL).match(data, error.pos):
        return "this string never ends; the file is cut off"
    return (
        f"invalid JSON: {problem.replace('expecting', 'expected')}, found {found.splitlines()[0]!r}"
    )


def _excerpt(data: bytes, at: int) -> str:
    return data[at : at + 80].decode(errors="ignore")[:20]

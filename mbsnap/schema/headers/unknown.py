"""The stand-in for a default, or a part of one, that the sources do not reveal."""

from dataclasses import dataclass
from typing import Any

from tree_sitter import Node

from mbsnap.formats.text import STRAY
from mbsnap.schema.headers import syntax


@dataclass(frozen=True)
class Unknown:
    """A value that cannot be worked out. Its `cause` goes into the `unknown-default` note."""

    cause: str


UNSET = Unknown("nothing initialises it")
UNDEFINED = Unknown("it holds a type that is not defined")
BUILD_DEPENDENT = Unknown("an #if decides its value")


def unevaluable(*nodes: Node) -> Unknown:
    """Return the marker for a default that is unknown because these C++ expressions defeat mbsnap.

    Its cause, which the user sees in a note, quotes them, or says that they did not decode.
    """
    code = " ".join(", ".join(map(syntax.text, nodes)).split())
    if STRAY in code:
        return Unknown("its text could not be decoded; name the file's code page with --encoding")
    return Unknown(f"cannot evaluate `{code}`")


def unknowns(value: Any) -> list[Unknown]:
    """Return each Unknown, a part that could not be worked out from C++, at any depth of a default.

    Only a default with none goes into a schema whole. Otherwise they tell the user why not.
    """
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return [unknown for item in items for unknown in unknowns(item)]
    return [value] if isinstance(value, Unknown) else []

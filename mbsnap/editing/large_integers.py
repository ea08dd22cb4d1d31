"""Keeps large integers exact when their data has been through a tool that rounds them.

JavaScript holds every number as a double, so an untouched id of 9007199254740993 may come back as
9007199254740992.0. That is no edit, and the file must keep its own digits.
"""

from collections import defaultdict

_Names = tuple[str, ...]  # the members that lead to a number, whatever its place in any list
_Originals = dict[tuple[_Names, float], set[int]]  # the integers that round to each double


def is_large(integer: int) -> bool:
    """Return whether the integer fits 64 bits but is too large for a double to be sure to hold.

    Such an id may come back rounded from a tool like JavaScript, which must not count as an edit.
    """
    return 1 << 53 <= abs(integer) < 1 << 64


def unrounded(new: object, old: object) -> object:
    """Return the JSON-like data `new`, with rounded numbers restored to the integers of `old`.

    `new` is an edited copy of `old`, perhaps from a tool that holds every number as a double, and
    its rounding must not change the file's ids. A double is restored only if just one old integer
    of the same member rounds to it.
    """
    originals: _Originals = defaultdict(set)
    _collect_large_integers(old, (), originals)
    return _restored(new, (), originals) if originals else new


def _collect_large_integers(data: object, names: _Names, originals: _Originals) -> None:
    """Add to `originals` each integer in JSON-like data that a double might round.

    Each is filed under the member names that lead to it and its rounded value, so that the rounding
    can be undone later. `names` are the members that lead from the top to `data`.
    """
    if isinstance(data, dict):
        for name, member in data.items():
            _collect_large_integers(member, (*names, name), originals)
    elif isinstance(data, list):
        for item in data:
            _collect_large_integers(item, names, originals)
    elif type(data) is int and is_large(data):
        originals[names, float(data)].add(data)


def _restored(data: object, names: _Names, originals: _Originals) -> object:
    """Return a copy of JSON-like data in which rounded doubles are exact integers again.

    A tool that holds every number as a double rounds large ids, and an edit must not write those
    back. `originals` has the file's large integers, by the member names that lead to them and their
    rounded value. `names` are the member names that lead to `data`. A double that several integers
    round to stays as it is.
    """
    if isinstance(data, dict):
        return {name: _restored(member, (*names, name), originals) for name, member in data.items()}
    if isinstance(data, list):
        return [_restored(item, names, originals) for item in data]
    if type(data) is float and (names, data) in originals:
        integer, *others = originals[names, data]
        if not others:
            return integer
    return data

"""The calls of `SetLocal` that would tell a game's recorder what calibrate has seen to differ.

A config hides a difference from mbsnap alone. These also keep it out of the checksum that peers
exchange. The line `"Entities[*].Fragments[_structType=Vitals].Flags" = 0x30` becomes

    Recorder.SetLocal("Vitals.Flags", 0x30);

For recordings that the Unreal plugin wrote, it becomes a line of the game's ini file instead:

    +Local=Vitals.Flags 0x30
"""

from collections.abc import Iterator
from functools import reduce
from operator import or_
from typing import NamedTuple

from mbsnap.commands.calibrate.calibration import Calibration
from mbsnap.commands.calibrate.from_sums import differences_in
from mbsnap.commands.calibrate.proposals import proposals
from mbsnap.comparison.settings import Comparison
from mbsnap.matches.recorded_passes import RecordingPair
from mbsnap.matches.recorded_sweep import Sweep
from mbsnap.recordings.column_uses import Use
from mbsnap.recordings.layouts import Form, Layout, RecordedMember, path_key
from mbsnap.recordings.local_state import declarations_of
from mbsnap.recordings.pairing import PairedColumn
from mbsnap.values.paths import ANY_ITEM
from mbsnap.wording import cpp_string


class _Wish(NamedTuple):
    """Some state that differs between healthy peers, and so should be local."""

    key: str  # its path in lower case
    bits: int | None = None  # or None for all of it
    is_doubtful: bool = False  # it may be a desync


class _Nameable(NamedTuple):
    """A type, a member or a nested struct, which `SetLocal` can name."""

    name: str  # as the game gave it to its recorder, such as "Vitals.Flags"
    layout: Layout
    member: RecordedMember | None  # None for a type or a nested struct


class _Declaration(NamedTuple):
    """What the game is to declare local."""

    name: str
    mask: str  # such as "0x30", or empty for all of it
    is_doubtful: bool


def local_advice(
    pair: RecordingPair, numbers: list[int], calibration: Calibration, given: Comparison
) -> list[str]:
    """Return lines that say how to declare local what differs in a healthy match's recordings.

    `calibration` has what was learnt from the ticks `numbers` of `pair`. What the user's `given`
    settings hide already gets a call too, if it differs, since the game knows nothing of those.
    What the game has declared gets none. A difference that no call can hide gets a comment.
    """
    wishes = [*_hidden_by_the_user(pair, numbers, given)]
    comments = []
    for line in proposals(calibration):
        if line.key == "ignore_order":
            comments.append(
                f"Sort {cpp_string(line.path)} before it is recorded: its order differs"
            )
        else:
            wishes.append(_Wish(line.path.lower(), line.bits or None, line.is_doubtful))
    nameables = _nameables([*pair.client.layouts, *pair.server.layouts])
    blobs = [nameable.layout for nameable in nameables.values() if nameable.layout.is_blob]
    declarations = set()
    for wish in _joined(wishes):
        if wish.key in nameables and not _is_declared(wish, nameables[wish.key], pair):
            declarations.add(_declaration(wish, nameables[wish.key]))
        comments += [
            f"Leave the local state out of the blob {cpp_string(blob.full_name)}"
            for blob in blobs
            if _lies_inside(wish.key, blob.key)
        ]
    if not (declarations or comments):
        return []
    in_order = sorted(declarations, key=lambda declared: (declared.is_doubtful, declared))
    worded = _as_ini if pair.server.is_from_unreal_plugin else _as_cpp
    return list(worded(in_order, sorted(set(comments))))


def _as_cpp(declarations: list[_Declaration], comments: list[str]) -> Iterator[str]:
    """Yield the advice for a game that calls the recorder itself, with its calls of `SetLocal`.

    One is commented out if the difference may be a desync, as the config's line is.
    """
    yield "To keep this out of the checksum too, add on every peer:"
    for name, mask, is_doubtful in declarations:
        call = f"Recorder.SetLocal({cpp_string(name)}{f', {mask}' if mask else ''});"
        yield f"    // {call}  may hide a desync" if is_doubtful else f"    {call}"
    yield from (f"    // {comment}" for comment in comments)


def _as_ini(declarations: list[_Declaration], comments: list[str]) -> Iterator[str]:
    """Yield the advice for a game that has the Unreal plugin, with the section that this reads.

    A line is commented out if the difference may be a desync, under a comment that says so.
    """
    yield "To keep this out of the checksum too, add to Config/DefaultGame.ini:"
    yield "[Mbsnap]"
    for name, mask, is_doubtful in declarations:
        line = f"+Local={name} {mask}".rstrip()
        yield from (f"; {name} may hide a desync", f";{line}") if is_doubtful else (line,)
    yield from (f"; {comment}" for comment in comments)


def _hidden_by_the_user(
    pair: RecordingPair, numbers: list[int], given: Comparison
) -> Iterator[_Wish]:
    """Yield the types, members and bits that the user's settings hide, and that really differ.

    `given` has those settings. The checksums of the ticks `numbers` in `pair` show what differs.
    """
    ignored_types = {
        column.key
        for column in pair.columns.columns
        if column.is_of_a_type and column.use is Use.hidden
    }
    wishes: dict[PairedColumn, _Wish] = {}
    for column in pair.columns.columns:
        masks = [
            mask
            for pattern, mask in given.bits
            if pattern.is_general and pattern.covers(column.path)
        ]
        if any(pattern.is_general and pattern.covers(column.path) for pattern in given.ignore):
            is_whole_type = column.type_key in ignored_types
            wishes[column] = _Wish(column.type_key if is_whole_type else column.key)
        elif masks and column.member and column.member.is_integer:
            wishes[column] = _Wish(column.key, reduce(or_, masks))
    return map(wishes.__getitem__, _that_ever_differ(set(wishes), pair, numbers))


def _that_ever_differ(
    columns: set[PairedColumn], pair: RecordingPair, numbers: list[int]
) -> Iterator[PairedColumn]:
    """Yield those of the checksums `columns` that differ in any of the ticks `numbers` of `pair`.

    Runs of ticks (legs) in which none of those still sought differs are passed over in bulk.
    """
    sweep = Sweep(pair)
    sweep.watch(columns)
    for leg in sweep.legs(numbers):
        if not columns:
            return
        if leg.plan and not any(sweep.differences(leg)):
            continue
        differing = {
            column
            for number in leg.numbers
            for difference in differences_in(pair, number)
            for column in difference.columns
        }
        yield from columns & differing
        columns = columns - differing
        sweep.watch(columns)


def _joined(wishes: list[_Wish]) -> Iterator[_Wish]:
    """Yield one wish for each path to make local, without those that a wider one covers.

    The bits of one member are joined. A doubtful wish stays apart, and covers no other.
    """
    sure = [wish for wish in wishes if not wish.is_doubtful]
    whole = {wish.key for wish in sure if wish.bits is None}
    for wish in set(wishes):
        if any(_lies_inside(wish.key, key) for key in whole):
            continue
        if wish.is_doubtful or wish.bits is None:
            yield wish
        elif wish.key not in whole:
            masks = (other.bits or 0 for other in sure if other.key == wish.key)
            yield wish._replace(bits=reduce(or_, masks))


def _lies_inside(inner: str, outer: str) -> bool:
    """Return whether the printed path `inner` leads to something inside that at `outer`."""
    return inner.startswith((f"{outer}.", f"{outer}["))


def _nameables(layouts: list[Layout]) -> dict[str, _Nameable]:
    """Return all that `SetLocal` can name in these recorded types, by its lower-case path.

    Bytes that the game did not describe have no name, and no checksum in the game covers them.
    """
    nameables = {}
    for layout in layouts:
        nameables[layout.key] = _Nameable(layout.full_name, layout, None)
        for member in [] if layout.is_blob else layout.members:
            if member.form == Form.undescribed:
                continue
            for depth in range(1, len(member.names)):
                name = ".".join((layout.full_name, *member.names[:depth]))
                path = *layout.path, *member.steps_to(depth)
                nameables[path_key(path)] = _Nameable(name, layout, None)
                if depth in member.containers:  # whose items have no name but the container's
                    nameables[path_key((*path, ANY_ITEM))] = _Nameable(name, layout, None)
            if member.is_count:
                continue
            name = f"{layout.full_name}.{member.given_name}"
            nameables[path_key(layout.path_of(member))] = _Nameable(name, layout, member)
    return nameables


def _is_declared(wish: _Wish, nameable: _Nameable, pair: RecordingPair) -> bool:
    """Return whether a recording in `pair` declares local all that `wish` asks for.

    `nameable` is the type, member or nested struct that the wish is about.
    """
    layout = nameable.layout
    inside = [key for key in layout.member_keys if _lies_inside(key, wish.key)]
    wanted = inside if inside and wish.key != layout.key else [wish.key]
    for declared in map(declarations_of, (pair.client, pair.server)):
        masks = [declared[key].mask if key in declared else 0 for key in wanted]
        bits = _bits_of(wish, nameable.member)
        covers = (mask is None or (bits is not None and not bits & ~mask) for mask in masks)
        if layout.key in declared or all(covers):
            return True
    return False


def _bits_of(wish: _Wish, member: RecordedMember | None) -> int | None:
    """Return the bits of `member` that `wish` would make local, or None for all of it.

    A config's mask may be wider than the member. Only an integer can be local in part.
    """
    if wish.bits is None or not (member and member.is_integer):
        return None
    bits = wish.bits & member.every_bit
    return None if bits == member.every_bit else bits


def _declaration(wish: _Wish, nameable: _Nameable) -> _Declaration:
    """Return what makes `nameable` local, as far as `wish` asks."""
    bits = _bits_of(wish, nameable.member)
    return _Declaration(nameable.name, "" if bits is None else f"{bits:#x}", wish.is_doubtful)

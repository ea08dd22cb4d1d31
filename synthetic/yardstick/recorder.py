"""Has the real recorder write a match, by turning its captures into a script for recorder.cpp."""

import functools
import hashlib
import os
import struct
import subprocess
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from synthetic import encode
from synthetic.yardstick.captures import Frame, Input, Note, Reference, Resync, Rewind

SOURCE = Path(__file__).with_suffix(".cpp")
ROOT = SOURCE.parents[2]
KIND_CODES = "?bBhHiIqQfd"  # the struct module's codes, in the order of Mbsnap::Kind
LIST_CAPACITY = 3  # as in recorder.cpp


class Flushing(NamedTuple):
    ticks_kept: int  # how many whole frames the recorder holds
    checksum_delay: int | None  # the ticks that a checksum takes to arrive, if any is sent
    ticks_after: int  # from the first bad tick to the end of the match


@functools.cache
def program():
    """Return the path of the compiled recorder.cpp, which is kept until a source changes."""
    sources = SOURCE.read_bytes() + (ROOT / "recorder/MbsnapRecorder.h").read_bytes()
    path = ROOT / ".yardstick_cache" / f"recorder-{hashlib.sha1(sources).hexdigest()[:12]}"
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        # Several processes may compile at once, and none may run a half-written program.
        unfinished = path.with_suffix(f".{os.getpid()}")
        flags = "-std=c++17", "-O1", "-Wall", "-Wextra", "-pthread", f"-I{ROOT / 'recorder'}"
        subprocess.run(["g++", *flags, SOURCE, "-o", unfinished], check=True)
        unfinished.replace(path)
    return path


def record(match, folder, flushing, last_tick):
    """Write Server.mbrec and Client.mbrec into a folder, for the ticks up to `last_tick`."""
    lines_by_tick = defaultdict(list)
    for name, capture in match.peers().items():
        lines_by_tick[0] += [f"peer {name}", *_declarations(match, capture)]
        scribe, present = _Scribe(match.single_floats), 0
        for event in capture.events:
            present = max(present, event.tick)  # a rollback does not turn back the clock
            if present <= last_tick:
                lines_by_tick[present] += [f"peer {name}", *scribe.lines(event)]
    script = []
    for tick in sorted(lines_by_tick):
        script += lines_by_tick[tick]
        if flushing.checksum_delay is not None:
            script.append(f"exchange {tick - flushing.checksum_delay}")
    command = program(), folder, str(flushing.ticks_kept)
    subprocess.run(command, input="\n".join(script), encoding="utf-8", check=True)


def _declarations(match, capture):
    yield from (f"fact {name} {value}" for name, value in capture.facts.items())
    yield from (f"local {name} {mask or 0}" for name, mask in match.local.items())


class _Scribe:
    """This writes one peer's lines, and describes each type when it first comes up."""

    def __init__(self, single_floats):
        self.single_floats = single_floats
        self.layouts = {}

    def lines(self, event):
        match event:
            case Frame():
                return self.frame_lines(event)
            case Input(tick, player, text):
                return [f"input {tick} {player} {text}"]
            case Note(tick, text):
                return [f"note {tick} {text}"]
            case Resync(tick):
                return [f"resync {tick}"]
            case Rewind(tick):
                return [f"rewind {tick}"]

    def frame_lines(self, frame):
        rows_by_type = defaultdict(list)
        for row in frame.rows:
            rows_by_type[row.type].append(row)
        lines = [
            self.describe(rows[0])
            for name, rows in rows_by_type.items()
            if name not in self.layouts
        ]
        lines.append(f"begin {frame.tick}")
        for name, rows in rows_by_type.items():
            column = b"".join(self.layouts[name].pack(*_numbers(row.members)) for row in rows)
            lines.append(f"add {name} x{column.hex()} " + " ".join(str(row.id) for row in rows))
        lines += [f"blob {name} x{encode.modern(value).hex()}" for name, value in frame.blobs]
        return [*lines, "end"]

    def describe(self, row):
        """Work out a type's layout from one of its rows, and return the line that declares it."""
        layout, members = "<", []
        for path, value in _leaves(row.members):
            form, codes = self.form_of(path, value)
            members.append(f"{path} {form} {KIND_CODES.index(codes[0])} {struct.calcsize(layout)}")
            layout += codes
        self.layouts[row.type] = struct.Struct(layout)
        return " ".join(["type", row.type, str(struct.calcsize(layout)), *members])

    def form_of(self, path, value):
        """Return how recorder.cpp is to read a member, and the member's codes for packing."""
        if isinstance(value, list):
            return "list", "i" * (1 + LIST_CAPACITY)
        if isinstance(value, Reference):
            return "handle", "i"
        if isinstance(value, bool):
            return "value", "?"
        if isinstance(value, float):
            return "value", "f" if path.rpartition(".")[2] in self.single_floats else "d"
        return "value", "i" if -(2**31) <= value < 2**31 else "q"


def _leaves(members, prefix=""):
    for name, value in members.items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _numbers(members):
    numbers = []
    for value in members.values():
        if type(value) is dict:
            numbers += _numbers(value)
        elif type(value) is list:
            numbers += [len(value), *value, *[0] * (LIST_CAPACITY - len(value))]
        else:
            numbers.append(value)
    return numbers

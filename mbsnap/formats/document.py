"""What a reader makes of a file."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from io import BytesIO
from typing import NamedTuple

from mbsnap.errors import MbsnapError
from mbsnap.files import MAX_SIZE
from mbsnap.formats.game_header import GameHeader
from mbsnap.values import export_text
from mbsnap.values.batches import FIRST_FEW, Batch, check
from mbsnap.values.model import Source, Value

# Of each format, the least exact first.
TITLES = {"json": "JSON", "msgpack": "MessagePack", "tagged": "Unreal tagged properties"}
LAZY_FROM = 1 << 20  # bytes; a smaller file is checked whole in less time than start-up takes


@dataclass(frozen=True)
class ReadOptions:
    encoding: str | None = None
    offset: int = 0
    max_size: int = MAX_SIZE
    lazy_from: int | None = None  # a payload this large is checked only where it is looked at

    def __post_init__(self) -> None:
        if self.offset < 0 or self.max_size < 1:
            raise MbsnapError("the offset cannot be negative, nor the size limit less than 1")
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise MbsnapError(f"{self.encoding} is not a text encoding; check --encoding") from None


class Wrapper(NamedTuple):
    """Something around the payload, and the way to put it back."""

    label: str
    wrap: Callable[[bytes], bytes]


class Save(NamedTuple):
    """What a GVAS header says."""

    engine: str
    changelist: int
    branch: str
    class_path: str


def describe_layers(header: GameHeader, wrappers: Iterable[Wrapper]) -> list[str]:
    return [f"{len(header.data)}-byte header"] * bool(header.data) + [one.label for one in wrappers]


def gather(pieces: Iterable[bytes | memoryview]) -> bytes:
    """Unlike join, this never holds all the pieces beside the result."""
    output = BytesIO()
    output.writelines(pieces)
    return output.getvalue()


@dataclass
class Document:
    source: Source
    value: Value
    save: Save | None = None
    tags: str | None = None  # of tagged properties: which generation
    trailer: bytes = b""
    has_second_body: bool = False  # its trailer starts like another snapshot
    wrappers: list[Wrapper] = field(default_factory=list)  # outermost first
    header: GameHeader = field(default_factory=GameHeader)  # before those
    encoding: str | None = None  # of text, which is the last of the wrappers
    is_checked: bool = False  # in every byte
    raw_values: int = 0  # among those that were checked

    def __post_init__(self) -> None:
        self.source.root = self.value

    @property
    def file(self) -> str:
        return self.source.origin.file

    @cached_property
    def batch(self) -> Batch:
        """The root. Every walk starts here, so that each sorts a column at most once."""
        return Batch.of([self.value])

    @property
    def layers(self) -> list[str]:
        """All that is around the payload but its encoding, outermost first."""
        return [one for one in describe_layers(self.header, self.wrappers) if one != self.encoding]

    def wrapped(self, payload: bytes) -> bytes:
        """The whole file, with another payload."""
        sizes = [len(payload)]
        for wrapper in reversed(self.wrappers):
            sizes.append(len(payload := wrapper.wrap(payload)))
        return self.header.with_sizes(sizes[::-1]) + payload if self.header.data else payload

    def check(self, whole: bool = True) -> None:
        self.raw_values, self.is_checked = check(self.batch, None if whole else FIRST_FEW), whole

    def has_text_structs(self) -> bool:
        """Whether any struct is written as text, with its floats rounded."""
        return not self.source.records_types and export_text.occurs_in(self.source.data)

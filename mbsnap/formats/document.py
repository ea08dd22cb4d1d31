"""What a reader makes of a file."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from io import BytesIO
from typing import Any, Literal, NamedTuple

from mbsnap.errors import MbsnapError
from mbsnap.files import MAX_SIZE
from mbsnap.findings import plural
from mbsnap.formats import export_text
from mbsnap.formats.table import Table

Format = Literal["json", "msgpack", "tagged"]


@dataclass(frozen=True)
class ReadOptions:
    encoding: str | None = None
    offset: int = 0
    max_size: int = MAX_SIZE
    tables: bool = True  # the fast path
    spans: bool = False  # note where everything lies, for editing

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
    wrap: Callable[[Any], bytes]


def gather(pieces: Iterable[bytes]) -> bytes:
    """Unlike join, this never holds all the pieces beside the result."""
    output = BytesIO()
    output.writelines(pieces)
    return output.getvalue()


class Span(NamedTuple):
    """Where one member lies. A binary struct array repeats its name at `echo`."""

    key: Any
    start: int
    key_end: int
    value_start: int
    end: int
    echo: tuple[int, int] | None = None


class Layout(NamedTuple):
    """Where an object lies. Holding the value keeps its id from being used again."""

    value: Any
    start: int
    end: int
    members: list[Span]


class Located(str):
    """A string with an identity of its own, so that it can have a Layout."""

    __slots__ = ()


@dataclass
class Spans:
    layouts: dict[int, Layout] = field(default_factory=dict)
    tables: list[Table] = field(default_factory=list)
    # Binary only: each size field's offset with the range that it measures, and each type name.
    sizes: list[tuple[int, int, int]] = field(default_factory=list)
    type_names: list[tuple[str, int, int]] = field(default_factory=list)

    def add(self, value: Any, start: int, end: int, members: list[Span] | None = None) -> Any:
        self.layouts[id(value)] = Layout(value, start, end, members or [])
        return value

    def of(self, value: Any) -> Layout:
        return self.layouts[id(value)]


@dataclass
class Document:
    format: Format
    value: Any
    source: Any  # the text or bytes that were parsed
    spans: Spans | None = None
    style: Any = None  # what the format needs to write more of the same
    facts: dict[str, Any] = field(default_factory=dict)
    trailer: bytes = b""
    raw_values: int = 0
    has_second_body: bool = False  # its trailer starts like another snapshot
    file: str = ""
    wrappers: list[Wrapper] = field(default_factory=list)  # outermost first

    def has_text_structs(self) -> bool:
        """Whether any struct is written as text, with its floats rounded."""
        return self.format != "tagged" and export_text.occurs_in(self.source)

    def caveats(self) -> list[str]:
        """What reading it left unseen."""
        raw = f"{plural(self.raw_values, 'value')} could not be decoded, and stayed raw bytes"
        several = f"{self.file} seems to hold several snapshots, and only the first was read"
        return [raw] * bool(self.raw_values) + [several] * self.has_second_body

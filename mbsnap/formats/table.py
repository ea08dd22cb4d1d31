"""The fast path: a list whose records differ only in their values, held as its source bytes.

A reader parses the first record plainly and notes where its values lie (the holes). Another
record that has the same bytes around its holes has the same members, order and kinds of value,
so it needs no parsing. Values are decoded a column at a time, and only when asked for.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property
from itertools import compress, islice
from types import GenericAlias
from typing import Any, NamedTuple

from mbsnap.formats.values import Double, Record, Single, record

MIN_ROWS = 8
_MAX_SHAPES = 64  # a file with more has too few repeats to repay compiling them

Hole = tuple[int, int, str]  # start, end, and a pattern for the values that may stand there


class Patch(NamedTuple):
    start: int
    end: int
    new: Any


class Columns(Sequence[Any]):
    """Records of one shape, held by member. A nested struct is a Columns of its own."""

    def __init__(self, sample: dict[str, Any], count: int, decode: Callable[[], list[Any]]) -> None:
        self.sample = sample
        self._decode = decode
        self._count = count

    @cached_property
    def members(self) -> dict[str, Any]:
        return dict(zip(self.sample, self._decode(), strict=True))

    @cached_property
    def _marked(self) -> list[Any]:
        """The columns with their recorded widths put back."""
        return [
            tuple(map(type(first), column)) if type(first) in (Single, Double) else column
            for first, column in zip(self.sample.values(), self.members.values(), strict=True)
        ]

    def forget(self) -> None:
        """Free the decoded values."""
        for name in ("members", "_marked"):
            vars(self).pop(name, None)

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: Any) -> Any:
        if index == 0:
            return self.sample
        return self._row([column[index] for column in self._marked])

    def __iter__(self) -> Iterator[Any]:
        return map(self._row, zip(*self._marked, strict=True))

    def rows_with(self, wanted: list[bool]) -> list[dict[str, Any]]:
        """The rows with only some of their members."""
        keys, columns = list(compress(self.sample, wanted)), compress(self._marked, wanted)
        return [dict(zip(keys, row, strict=True)) for row in zip(*columns, strict=True)]

    def _row(self, values: Sequence[Any]) -> dict[str, Any]:
        sample = self.sample
        members = zip(sample, values, strict=True)
        return (
            record(sample.name, members, sample.types) if type(sample) is Record else dict(members)
        )


class Table(Columns):
    """Columns that still have their source. Row i lies between `bounds[i]` and `bounds[i + 1]`."""

    def __init__(
        self,
        sample: dict[str, Any],
        source: Any,
        bounds: Sequence[int],
        holes: list[Hole],
        decode: Callable[[Any], list[Any]],
        separator: str = "",
    ) -> None:
        super().__init__(sample, len(bounds) - 1, lambda: decode(self.block))
        self.source = source
        self.bounds = bounds
        self.holes = holes
        self._separator = separator

    @property
    def block(self) -> Any:
        return self.source[self.bounds[0] : self.bounds[-1]]

    def row_sources(self) -> list[Any]:
        source, bounds, gap = self.source, self.bounds, len(self._separator)
        ends = [*(end - gap for end in bounds[1:-1]), bounds[-1]]
        return [source[start:end] for start, end in zip(bounds, ends, strict=False)]

    def patched(self, patches: list[Patch]) -> Any:
        """The rows' source, with the sorted patches that were made for the first row in each."""
        pattern, layout, at = "", "", self.bounds[0]
        for start, end, new in patches:
            pattern += f"({self._pattern(at, start)}){self._pattern(start, end)}"
            layout += "%s" + _text(new).replace("%", "%%")
            at = end
        rest = self._pattern(at, self.bounds[1] - len(self._separator))
        regex = _compile(f"{pattern}({rest}(?:{re.escape(self._separator)})?)", self.source)
        rows = regex.findall(self.source, self.bounds[0], self.bounds[-1])
        fill = _like(layout + "%s", self.source).__mod__
        return self.source[:0].join(map(fill, rows))

    def _pattern(self, start: int, end: int) -> str:
        holes = [hole for hole in self.holes if start <= hole[0] and hole[1] <= end]
        return _pattern(_pieces(self.source, start, end, holes))


def is_flat(value: Any) -> bool:
    """Whether a value can be a table's row: a struct of scalars and of such structs."""
    return (
        isinstance(value, dict)
        and bool(value)
        and all(isinstance(item, int | float | str) or is_flat(item) for item in value.values())
    )


class Shapes:
    """Finds the rows that follow a sample in JSON or MessagePack, and decodes them with msgspec."""

    def __init__(self, source: Any, codec: str) -> None:
        self._source = source
        self._codec = codec
        self._known: dict[tuple[Any, ...], tuple[re.Pattern[Any], Callable[[Any], Any]]] = {}

    def match(
        self, sample: Any, start: int, end: int, holes: list[Hole], most: int, separator: str = ""
    ) -> tuple[list[int], Callable[[Any], list[Any]]] | None:
        """The bounds of up to `most` rows like the sample, and a decoder for a list of them."""
        pieces = (separator, *_pieces(self._source, start, end, holes))
        if pieces not in self._known:
            if len(self._known) >= _MAX_SHAPES:
                return None
            regex = _compile(re.escape(separator) + _pattern(pieces[1:]), self._source)
            self._known[pieces] = regex, _decoder(sample, self._codec)
        regex, decode = self._known[pieces]
        source, gap = self._source, len(separator)
        if not regex.match(_like(separator, source) + source[start:end]):
            return None
        # A scanner matches each row where the last one ended, with no loop in Python.
        rows = iter(regex.scanner(source, end).match, None)  # type: ignore[attr-defined]
        ends = [end, *map(re.Match.end, islice(rows, most - 1))]
        bounds = [start, *(map(gap.__add__, ends[:-1]) if gap else ends[:-1]), ends[-1]]
        return bounds, lambda block: _transpose(decode(block), sample)


def _decoder(sample: dict[str, Any], codec: str) -> Callable[[Any], Any]:
    @cache
    def build() -> Any:  # on first use: a diff of equal tables decodes nothing
        import msgspec

        def row_type(shape: dict[str, Any]) -> Any:
            fields = [
                (f"f{index}", row_type(value) if isinstance(value, dict) else Any)
                for index, value in enumerate(shape.values())
            ]
            names = {f"f{index}": str(key) for index, key in enumerate(shape)}
            return msgspec.defstruct("Row", fields, rename=names, gc=False)

        return getattr(msgspec, codec).Decoder(GenericAlias(list, row_type(sample)))

    return lambda block: build().decode(block)


def has_plain_keys(sample: dict[str, Any]) -> bool:
    """msgspec refuses member names that JSON would have to escape."""
    return all(
        key.isprintable()
        and '"' not in key
        and "\\" not in key
        and (not isinstance(value, dict) or has_plain_keys(value))
        for key, value in sample.items()
    )


def _transpose(rows: Sequence[Any], sample: dict[str, Any]) -> list[Any]:
    from msgspec.structs import astuple

    return [
        nested(first, len(rows), _transpose(column, first)) if isinstance(first, dict) else column
        for first, column in zip(
            sample.values(), zip(*map(astuple, rows), strict=True), strict=True
        )
    ]


def nested(sample: dict[str, Any], count: int, columns: list[Any]) -> Columns:
    return Columns(sample, count, lambda: columns)


def _pieces(source: Any, start: int, end: int, holes: list[Hole]) -> list[Any]:
    """Constant source and hole patterns, in turn."""
    pieces: list[Any] = []
    for hole_start, hole_end, pattern in holes:
        pieces += source[start:hole_start], pattern
        start = hole_end
    return [*pieces, source[start:end]]


def _pattern(pieces: Sequence[Any]) -> str:
    return "".join(
        f"(?:{piece})" if index % 2 else re.escape(_text(piece))
        for index, piece in enumerate(pieces)
    )


def _text(data: Any) -> str:
    return data if isinstance(data, str) else str(data, "latin-1")


def _like(text: str, source: Any) -> Any:
    return text if isinstance(source, str) else text.encode("latin-1")


def _compile(pattern: str, source: Any) -> re.Pattern[Any]:
    return re.compile(_like(pattern, source), re.DOTALL)

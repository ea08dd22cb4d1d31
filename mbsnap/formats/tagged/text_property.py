"""FText, by the history that made it."""

import struct
from typing import Any

from mbsnap.formats.tagged.cursor import Cursor, Undecodable
from mbsnap.formats.tagged.header import Style
from mbsnap.formats.values import Record, Single, String, record

TEXT = "Text"
EDITOR_OBJECT_VERSION = "E4B068EDF49442E9A231DA0B2E46BB41"
_RELEASE_STREAM_VERSION = "D89B5E4224BD4D468412ACA8DF641779"
_MAX_NESTING = 16


def read_text(cursor: Cursor, style: Style, depth: int = 0) -> Record:
    if depth > _MAX_NESTING:
        raise Undecodable("text is nested too deep")

    def string() -> String:
        return String(cursor.string())

    def text() -> Record:
        return read_text(cursor, style, depth + 1)

    def argument(integer: str = "q") -> Any:
        kind = cursor.byte()
        if kind >= 4:
            return text() if kind == 4 else cursor.take(-1)
        layout = struct.Struct("<" + (integer + "Qfd")[kind])
        number = layout.unpack(cursor.take(layout.size))[0]
        return Single(number) if kind == 2 else number

    def number_options() -> list[int]:
        flags = 2 if style.has(EDITOR_OBJECT_VERSION, 21) else 1
        layout = struct.Struct(f"<{flags}ib4i")
        return list(layout.unpack(cursor.take(layout.size)))

    members: dict[str, Any] = {"flags": cursor.int32()}
    history = cursor.byte()
    if history == 0xFF:
        if style.has(EDITOR_OBJECT_VERSION, 32) and cursor.bool32():
            members["invariant"] = string()
    elif history == 0:
        members |= {"namespace": string(), "key": string(), "source": string()}
    elif history == 11:
        members |= {"table": string(), "key": string()}
    elif history in (1, 2, 3):
        integer = "i" if history == 3 and not style.has(_RELEASE_STREAM_VERSION, 12) else "q"
        members |= {"history": history, "format": text()}
        members["arguments"] = [
            argument() if history == 2 else {"name": string(), "value": argument(integer)}
            for _ in range(cursor.int32())
        ]
    elif history in (4, 5, 6):
        members |= {"history": history, **({"currency": string()} if history == 6 else {})}
        members["value"] = argument()
        members["options"] = number_options() if cursor.bool32() else []
        members["culture"] = string()
    else:
        raise Undecodable(f"text history {history}")
    return record(TEXT, members, {})

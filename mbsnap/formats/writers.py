"""The formats that a snapshot's canonical form can be written in."""

import os
from enum import StrEnum

from mbsnap.formats.document import TITLES


class Target(StrEnum):
    """A format that `convert` can write."""

    json = "json"
    msgpack = "msgpack"

    @staticmethod
    def for_file(name: str) -> "Target":
        """Return the format that a file's extension asks for. Any unknown one means JSON."""
        is_packed = os.path.splitext(name)[1].lower() in (".msgpack", ".mpk")
        return Target.msgpack if is_packed else Target.json

    @property
    def label(self) -> str:
        """Return the format's name for people, such as "MessagePack"."""
        return TITLES[self]

    @property
    def is_binary(self) -> bool:
        """Return whether the format is bytes that cannot be shown as text."""
        return self is Target.msgpack

    def dumps(self, value: object) -> bytes:
        """Return a file in this format that holds `value`, which is plain Python data."""
        from mbsnap.formats.json import writer as json_writer
        from mbsnap.formats.msgpack import writer as msgpack_writer

        return msgpack_writer.dumps(value) if self.is_binary else json_writer.dumps(value)

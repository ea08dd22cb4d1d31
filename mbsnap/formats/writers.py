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
        """Return the format that `convert` writes to a file of this name, if the user names none.

        That is MessagePack for .msgpack and .mpk, and JSON for any other extension.
        """
        is_packed = os.path.splitext(name)[1].lower() in (".msgpack", ".mpk")
        return Target.msgpack if is_packed else Target.json

    @property
    def label(self) -> str:
        """Return the format's name for people, such as "MessagePack"."""
        return TITLES[self]

    @property
    def is_binary(self) -> bool:
        """Return whether this output format is binary, and so must not be printed to a terminal."""
        return self is Target.msgpack

    def dumps(self, value: object) -> bytes:
        """Return plain Python data, like a converted snapshot, as a file's bytes in this format."""
        from mbsnap.formats.json import writer as json_writer
        from mbsnap.formats.msgpack import writer as msgpack_writer

        return msgpack_writer.dumps(value) if self.is_binary else json_writer.dumps(value)

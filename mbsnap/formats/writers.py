"""The formats that a snapshot's canonical form can be written in."""

import os
from enum import StrEnum

from mbsnap.formats.document import TITLES


class Target(StrEnum):
    json = "json"
    msgpack = "msgpack"

    @staticmethod
    def for_file(name: str) -> "Target":
        is_packed = os.path.splitext(name)[1].lower() in (".msgpack", ".mpk")
        return Target.msgpack if is_packed else Target.json

    @property
    def label(self) -> str:
        return TITLES[self]

    @property
    def is_binary(self) -> bool:
        return self is Target.msgpack

    def dumps(self, value: object) -> bytes:
        from mbsnap.formats.json import writer as json_writer
        from mbsnap.formats.msgpack import writer as msgpack_writer

        return msgpack_writer.dumps(value) if self.is_binary else json_writer.dumps(value)

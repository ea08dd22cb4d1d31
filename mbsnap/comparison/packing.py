"""What pairs items that have no id: their content, without the parts that the user has excused."""

from collections.abc import Hashable

from mbsnap.comparison.settings import Comparison
from mbsnap.comparison.shapes import fingerprint
from mbsnap.values.canonical import canonical
from mbsnap.values.declared import Definitions, Type
from mbsnap.values.model import Value
from mbsnap.values.names import STRUCT_TYPE
from mbsnap.values.paths import ANY_ITEM, Path, Step, id_step, member_step
from mbsnap.values.wire import short_type_name


class Packer:
    def __init__(self, settings: Comparison, schema: Definitions) -> None:
        self.settings, self.schema = settings, schema

    def pack(self, item: Value, type_: Type, path: Path) -> Hashable:
        """`path` is its list's."""
        data = canonical(item, type_, self.schema)
        return fingerprint(self.kept(data, (*path, _step(data))) if self.settings.ignore else data)

    def kept(self, data: object, path: Path) -> object:
        if isinstance(data, dict):
            members = ((name, item, (*path, member_step(name))) for name, item in data.items())
            return {name: self.kept(item, at) for name, item, at in members if self.counts(at)}
        if isinstance(data, list):
            items = ((item, (*path, _step(item))) for item in data)
            return [self.kept(item, at) for item, at in items if self.counts(at)]
        return data

    def counts(self, path: Path) -> bool:
        return not any(pattern.covers(path) for pattern in self.settings.ignore)


def _step(item: object) -> Step:
    path = item.get(STRUCT_TYPE) if isinstance(item, dict) else None
    return id_step(STRUCT_TYPE, short_type_name(path)) if isinstance(path, str) else ANY_ITEM

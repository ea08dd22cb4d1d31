"""The names by which SQL knows a snapshot's tables."""

import re
from typing import Literal, NamedTuple

from mbsnap.queries.statement import Needs
from mbsnap.values.wire import short_type_name

OWN_TABLES = "root", "tasks", "agents"  # they always exist, and no file gives them their names

# A table is one of mbsnap's own, or is named after a list, an instanced struct's type or a map.
TableKind = Literal["own", "list", "struct", "map"]


class TableName(NamedTuple):
    """A table's plain name, such as Health, and the kind of thing that it is named after."""

    plain: str
    kind: TableKind

    @property
    def spellings(self) -> list[str]:
        """Return this table's names in SQL, the usual one first: Health, Health_struct.

        The suffix says whether it is named after a list, a struct type or a map, and so tells apart
        tables that would share a name.
        """
        # mbsnap's own tables, root, tasks and agents, have fixed names that no other may take.
        if self.kind == "own":
            return [self.plain]
        with_suffix = f"{self.plain}_{self.kind}"
        if self.kind == "map" or self.plain.lower() in OWN_TABLES:
            return [with_suffix]
        return [self.plain, with_suffix]

    def wanted_as(self, needs: Needs) -> list[str]:
        """Return the names, such as Health or Health_struct, under which this table must be loaded.

        `needs` has the tables that the query reads, and the result is empty if this is none of
        them. For `query --tables`, which lists all, it is the usual name.
        """
        if needs.tables is None:
            return [self.spellings[0]]
        return [spelling for spelling in self.spellings if spelling.lower() in needs.tables]


def struct_table(type_path: str) -> TableName:
    """Return the name of the SQL table that gathers all structs of the type `type_path`.

    That is the type as a struct itself names it. Both /Script/Game.Health and FHealth give Health,
    so that a user can `select * from Health`.
    """
    return TableName(re.sub(r"^F(?=[A-Z][a-z])", "", short_type_name(type_path)), "struct")

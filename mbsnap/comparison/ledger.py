"""Words differences as findings, and hides those that the user has excused."""

from typing import Any

from mbsnap.comparison.scalars import Change, differ_only_by_pie_prefix
from mbsnap.comparison.settings import Comparison
from mbsnap.findings import RULES, Finding, Tally, finding, plural
from mbsnap.formats.table import Columns
from mbsnap.formats.values import Raw
from mbsnap.schema.canonical import canonical, resolve
from mbsnap.schema.describe import brief
from mbsnap.schema.model import Type
from mbsnap.snapshot import Snapshot
from mbsnap.values.paths import generic

CONTAINERS = (dict, list, Columns, bytes, Raw)
CLIENT, SERVER = 0, 1
_BLOCK = 4096
_MANY_ULPS = 10**6  # past this the count tells a reader nothing


class Ledger:
    """The client's values are `a` throughout, and the server's `b`."""

    sides = ("client", "server")
    change_wording = "client {0}, server {1}"

    def __init__(self, client: Snapshot, server: Snapshot, settings: Comparison) -> None:
        self.client, self.server, self.settings = client, server, settings
        self.schema, self.file = server.schema, client.file
        self.findings: list[Finding] = []
        self.tally = Tally()
        self.hidden = 0
        self.used: set[str] = set()  # the patterns that took effect

    def report(self, rule: str, path: str, message: str, details: dict[str, Any]) -> None:
        if not (self.settings.ignore and self._ignores(path)):
            self.findings.append(Finding(rule, RULES[rule], self.file, path, message, details))

    def _ignores(self, path: str) -> bool:
        patterns = [pattern.text for pattern in self.settings.ignore if pattern.covers(path)]
        self.used.update(patterns)
        self.hidden += bool(patterns)
        return bool(patterns)

    def changed(self, change: Change, type_: Type, path: str) -> None:
        a, b, tolerable, delta, ulps = change
        if tolerable and self.settings.tolerances:
            limit = self.settings.tolerance(path)
            if limit and delta is not None and abs(delta) <= limit:
                self.hidden += 1
                return
        rule, details = "changed", self.values(a, b, type_)
        message = self.change_wording.format(brief(a, type_), brief(b, type_))
        if ulps is not None:
            steps = f", {plural(ulps, 'ULP')}" if ulps < _MANY_ULPS else ""
            message += f" (delta {delta:.3g}{steps})" if a != b else " (the sign of zero)"
            details["delta"], details["ulps"] = delta, ulps
        elif delta is not None:
            message += f" (delta {delta:.3g})"
            details["delta"] = delta
        elif differ_only_by_pie_prefix(a, b):
            rule, message = "pie-prefix", f"{message}; only the editor's prefix differs"
        self.report(rule, path, message, details)

    def values(self, a: Any, b: Any, type_: Type) -> dict[str, Any]:
        if not (isinstance(a, int | float) and isinstance(b, int | float)):
            a, b = canonical(a, type_, self.schema), canonical(b, type_, self.schema)
        return {"client": a, "server": b}

    def blobs(self, a: bytes, b: bytes, path: str) -> None:
        if a == b:
            return
        offset = 0
        for step in (_BLOCK, 1):
            while a[offset : offset + step] == b[offset : offset + step]:
                offset += step
        ours, theirs = (data[offset : offset + 8].hex(" ") for data in (a, b))
        shown = f"{ours or 'ends'} (of {len(a):,})", f"{theirs or 'ends'} (of {len(b):,})"
        message = f"bytes first differ at offset {offset:,}: {self.change_wording.format(*shown)}"
        self.report("changed", path, message, {"client": ours, "server": theirs, "offset": offset})

    def refilled(self, client: int, server: int, path: str) -> None:
        message = f"empty on the {self.sides[client > 0]} side only, as after a rebuild"
        self.report("locations-refilled", path, message, {"client": client, "server": server})

    def order(self, pairs: list[tuple[int, int]], path: str) -> None:
        positions = [i for i, _ in pairs]
        if positions != (ordered := sorted(positions)):
            count = sum(map(int.__ne__, positions, ordered))
            message = f"the same items in another order; {count:,} are displaced"
            self.report("reordered", path, message, {})

    def unpaired(
        self, side: int, path: str, value: Any, type_: Type, noun: str, why: str = ""
    ) -> None:
        """Something that one side lacks. A member that many records lack is one finding."""
        name, value = ("client", "server")[side], resolve(value, type_, self.schema)[0]
        shown = f": {brief(value, type_)}" if noun == "item" else ""
        rule, message = f"only-on-{name}", f"this {noun} is on the {self.sides[side]} side only"
        small = not isinstance(value, CONTAINERS)
        details = {name: canonical(value, type_, self.schema)} if small else {}
        if noun != "member":
            self.report(rule, path, message + shown + why, details)
        elif not self._ignores(path):
            self.tally.add(generic(path), finding(rule, self.file, path, message, **details))

"""Keeps players' network addresses out of reports, which tend to end up as CI artifacts."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from mbsnap.comparison.evidence import digest
from mbsnap.findings import Finding
from mbsnap.results.base import DiffResult
from mbsnap.snapshot import Snapshot
from mbsnap.values.model import text_of
from mbsnap.values.paths import Step
from mbsnap.wording import words_of

_ADDRESS_WORDS = {"address", "addresses", "addr", "ip", "ips"}
_SHORTEST = 5  # characters. A shorter text, such as None or 0, is also a word in messages


class Addresses:
    """Gives each address a name such as <address 2>, so a report still shows which ones agree.

    An address is the text of a member like SavedNetworkAddress or LastIp, or any text inside
    one. It is replaced wherever else it occurs too, as in a map's key or a player's name.
    """

    def __init__(self, before: Snapshot, after: Snapshot) -> None:
        found = dict.fromkeys(_addresses_in((before, after)))
        self._names = {text: f"<address {number}>" for number, text in enumerate(found, 1)}
        longest_first = "|".join(map(re.escape, sorted(found, key=len, reverse=True)))
        self._occurrence = re.compile(rf"(?<!\d)(?:{longest_first})(?!\d)")

    def hide_in(self, result: DiffResult) -> None:
        if not self._names:
            return
        result.findings = list(map(self._hidden_finding, result.findings))
        if result.diagnoses:
            result.diagnoses = [
                diagnosis._replace(
                    message=self.hidden(diagnosis.message), details=self.hidden(diagnosis.details)
                )
                for diagnosis in result.diagnoses
            ]

    def hidden(self, data: Any) -> Any:
        """Return text, or plain data that holds some, with each address replaced by its name."""
        if not self._names:
            return data
        if isinstance(data, str):
            return self._occurrence.sub(lambda address: self._names[address[0]], data)
        if isinstance(data, dict):
            return {self.hidden(key): self.hidden(value) for key, value in data.items()}
        if isinstance(data, list | tuple):
            return [self.hidden(item) for item in data]
        return data

    def _hidden_finding(self, found: Finding) -> Finding:
        details = self.hidden(found.details)
        values = details.get("client"), details.get("server")
        has_address = repr(values) != repr(tuple(map(found.details.get, ("client", "server"))))
        if has_address and "digest" in details.get("evidence", ()):
            # There are few enough addresses to try them all against the true digest.
            details["evidence"]["digest"] = digest(repr(values).encode())
        path, message = self.hidden(found.path), self.hidden(found.message)
        steps = tuple(map(self._hidden_step, found.steps))
        return Finding(found.rule, found.severity, found.file, path, message, details, steps)

    def _hidden_step(self, step: Step) -> Step:
        return step._replace(
            text=self.hidden(step.text), name=self.hidden(step.name), label=self.hidden(step.label)
        )


def _addresses_in(snapshots: Iterable[Snapshot]) -> Iterator[str]:
    for snapshot in snapshots:
        for group in snapshot.root.group.walk():
            names = (step.name for step in group.pattern if step.kind == "member")
            if text_of(group.sample) is not None and any(map(_is_named_as_an_address, names)):
                for text in map(str, group.batch.scalars()):
                    without_port = re.sub(r"^([\w.-]+):\d+$", r"\1", text)
                    if len(without_port) >= _SHORTEST:
                        yield without_port


def _is_named_as_an_address(name: str) -> bool:
    words = words_of(re.sub(r"(?i)ipv[46]", "Ip", name))
    return name.lower().endswith("address") or not _ADDRESS_WORDS.isdisjoint(words)

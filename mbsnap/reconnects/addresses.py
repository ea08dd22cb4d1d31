"""Keeps players' network addresses out of reports, which tend to end up as CI artifacts."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

from mbsnap.comparison.evidence import digest
from mbsnap.findings import Finding
from mbsnap.results.base import DiffResult
from mbsnap.snapshot import Snapshot
from mbsnap.values.model import text_of
from mbsnap.values.paths import Step
from mbsnap.wording import words_of

_ADDRESS_WORDS = {"address", "addresses", "addr", "ip", "ips"}
# In characters. A shorter text, such as None or 0, is also a word in messages.
_SHORTEST_ADDRESS = 5


class Addresses:
    """Gives each address a name such as <address 2>, so a report still shows which ones agree.

    An address is the text of a member like SavedNetworkAddress or LastIp, or any text inside
    one. It is replaced wherever else it occurs too, as in a map's key or a player's name.
    """

    def __init__(self, before: Snapshot, after: Snapshot) -> None:
        """Collect players' network addresses, to hide them in reports.

        They come from the snapshots taken `before` and `after` a reconnect. Each gets a stand-in
        name such as <address 2>, numbered in the order of appearance.
        """
        addresses = dict.fromkeys(chain(_addresses_in(before), _addresses_in(after)))
        self._names = {text: f"<address {number}>" for number, text in enumerate(addresses, 1)}
        longest_first = "|".join(map(re.escape, sorted(addresses, key=len, reverse=True)))
        # Not next to a digit, or 10.0.0.1 would be found in 10.0.0.12.
        self._occurrence = re.compile(rf"(?<!\d)(?:{longest_first})(?!\d)")

    def hide_in(self, result: DiffResult) -> None:
        """Mask each network address in a reconnect's report, in place, as <address 2> or so.

        Reports tend to end up as CI artifacts, where players' addresses do not belong.
        """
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
        """Return text, or plain data that holds some, with players' network addresses masked.

        Each becomes a name such as <address 2>, so a report can be shared and still show which
        agree.
        """
        if not self._names:
            return data
        if isinstance(data, str):
            return self._occurrence.sub(lambda address: self._names[address[0]], data)
        if isinstance(data, dict):
            return {self.hidden(key): self.hidden(value) for key, value in data.items()}
        if isinstance(data, list | tuple):
            return [self.hidden(item) for item in data]
        return data

    def _hidden_finding(self, finding: Finding) -> Finding:
        """Return a copy of one reported problem with network addresses masked, for sharing.

        That covers its path, message and details, and any hash from which an address could be
        guessed.
        """
        details = self.hidden(finding.details)
        # "client" and "server" are the later and the earlier file's values.
        true_values = finding.details.get("client"), finding.details.get("server")
        shown_values = details.get("client"), details.get("server")
        has_address = repr(shown_values) != repr(true_values)  # as text, since NaN is not itself
        if has_address and "digest" in details.get("evidence", ()):
            # There are few enough addresses to try them all against the true digest.
            details["evidence"]["digest"] = digest(repr(shown_values).encode())
        path, message = self.hidden(finding.path), self.hidden(finding.message)
        steps = tuple(map(self._hidden_step, finding.steps))
        return Finding(finding.rule, finding.severity, finding.file, path, message, details, steps)

    def _hidden_step(self, step: Step) -> Step:
        """Return a copy of one step of a reported path, with any player's network address masked.

        A step names a member, an item or a map's key, and a key may be an address.
        """
        return step._replace(
            text=self.hidden(step.text), name=self.hidden(step.name), label=self.hidden(step.label)
        )


def _addresses_in(snapshot: Snapshot) -> Iterator[str]:
    """Yield each network address in a snapshot, without its port, so that reports can mask it.

    An address is any text in or below a member that is named like one. {"LastIp": "10.0.0.1:7777"}
    gives 10.0.0.1, which is then hidden with any port.
    """
    for group in snapshot.root.group.walk():
        member_names = (step.name for step in group.pattern if step.kind == "member")
        if text_of(group.sample) is None or not any(map(_is_named_as_an_address, member_names)):
            continue
        for text in map(str, group.batch.scalars()):
            without_port = re.sub(r"^([\w.-]+):\d+$", r"\1", text)
            if len(without_port) >= _SHORTEST_ADDRESS:
                yield without_port


def _is_named_as_an_address(name: str) -> bool:
    """Return whether a member's name suggests a network address: LastIp or HostIPv4 does, Ship not.

    The text in such a member is masked in reports, for the players' privacy.
    """
    words = words_of(re.sub(r"(?i)ipv[46]", "Ip", name))
    return name.lower().endswith("address") or not _ADDRESS_WORDS.isdisjoint(words)

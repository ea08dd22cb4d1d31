"""All that was given of one match, sorted into what is compared with what."""

import os
import re
from dataclasses import dataclass, field, replace

from mbsnap.findings import Finding, finding
from mbsnap.matches.peers import Peers
from mbsnap.wording import words_of

_SERVER_WORD = re.compile(r"(?!observer)[a-z]*server|host").fullmatch


@dataclass
class Lineup:
    """Which peers of a match are compared with which server, and what is left over."""

    main: Peers  # with the kind of evidence that says the most
    others: list[Peers] = field(default_factory=list)  # such as the logs beside the dumps
    not_compared: list[Finding] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)
    knows_the_server: bool = True  # or else it is just the first peer by name

    @property
    def owners(self) -> set[str]:
        """Return the peers of which any file is compared, such as Client1 for Client1.csv.

        A file of any other peer is reported as left out.
        """
        return {owner for peers in (self.main, *self.others) for owner in peers.owners.values()}

    def with_server(self, peer: str) -> "Lineup":
        """Return a copy in which `peer` is the server that the others are compared with.

        The search for a desync picks one this way when no peer is named like a server. `peer` is
        one of the `main` peers, and the choice holds for their other files too, such as logs.
        """
        owner = self.main.owners[peer]
        others = [peers.with_server(owner) for peers in self.others]
        return replace(self, main=replace(self.main, server=peer), others=others)

    def leave_out(self, entry: str) -> None:
        """Report that the file or folder `entry` may hold a peer's frames, and is not compared.

        Otherwise the user might take a match for healthy though one of its clients was never looked
        at.
        """
        message = (
            "it may hold a peer's frames, and was left out; put those beside the other peers', "
            "as the same kind of evidence, or --exclude it"
        )
        self.not_compared.append(finding("not-compared", entry, "", message))


def is_server(peer: str) -> bool:
    """Return whether a peer is named like a server: `GameServer` or `host.csv`, not `Observer`.

    `peer` is its path. This finds the server in a match's folder when the user has not named it.
    """
    return any(map(_SERVER_WORD, words_of(peer_name(peer))))


def peer_name(peer: str) -> str:
    """Return the last part of a peer's path, such as `Client1` for `Dumps/Client1/`.

    Messages call a peer by this name, and --server may give it.
    """
    return os.path.basename(os.path.normpath(peer))

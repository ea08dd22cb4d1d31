"""diff: two files, several clients against a server, or two folders."""

import gc
import os
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

from mbsnap.diagnoses.table import diagnosed
from mbsnap.errors import MbsnapError
from mbsnap.findings import finding
from mbsnap.formats.document import LAZY_FROM
from mbsnap.inputs.batch import Progress, attempt, merge, run_each
from mbsnap.inputs.loading import open_snapshot
from mbsnap.inputs.paths import in_natural_order, walk
from mbsnap.matches.peer_groups import PeerGroups, faults_of
from mbsnap.results.base import DiffResult, Opener, Result
from mbsnap.settings.run import Settings
from mbsnap.snapshot import Snapshot
from mbsnap.snapshot_diff import compare_snapshots


def diff_files(client: str, server: str, settings: Settings) -> DiffResult:
    return diff_snapshots(_lazily(client, settings), _lazily(server, settings), settings)


def _lazily(file: str, settings: Settings) -> Snapshot:
    return open_snapshot(file, settings, lazy_from=LAZY_FROM)


def diff_snapshots(client: Snapshot, server: Snapshot, settings: Settings) -> DiffResult:
    """Return how two snapshots differ, with diagnoses."""
    result = diagnosed(compare_snapshots(client, server, settings.comparison))
    result.drawn = {"": lambda: [client, server]}
    return result


def diff_peers(clients: Sequence[str], server_name: str, settings: Settings) -> DiffResult:
    """Each client against the server, and which of them all agree."""
    server = _lazily(server_name, settings)
    differing: dict[str, Opener] = {}

    def read_again(name: str) -> list[Snapshot]:
        return [_lazily(name, settings), server]

    def differ(one: Snapshot, other: Snapshot) -> bool:
        return bool(faults_of(compare_snapshots(one, other, settings.comparison).result, settings))

    groups = PeerGroups(server_name, server, differ)

    def place(name: str) -> Result:
        gc.collect(0)  # the last client, unless it leads a group
        client = _lazily(name, settings)
        result = diff_snapshots(client, server, settings)
        snapshots = result.drawn.pop("")
        groups.add(name, client, faults := faults_of(result, settings), client.source.data)
        if not faults:
            return result
        # Holding every client would take memory, but a pipe can be read only once.
        is_pipe = name == "-" or (os.path.exists(name) and not os.path.isfile(client.file))
        differing[name] = snapshots if is_pipe else partial(read_again, name)
        return result

    total = DiffResult("diff", server_file=server_name)
    merge(total, (attempt("diff", place, client) for client in clients))
    total.drawn = differing or {"": lambda: [server]}
    total.groups = groups.names
    return total


def diff_folders(
    client: str, server: str, settings: Settings, jobs: int, progress: Progress
) -> DiffResult:
    ours, theirs = (
        {os.path.relpath(file, folder): file for file in walk(folder, settings.exclude)}
        for folder in (client, server)
    )
    pairs = _take_pairs(ours, theirs)
    if not pairs:
        raise MbsnapError(
            f"no file is in both {client} and {server}, so there is nothing to compare"
        )
    pairs.sort(key=lambda pair: in_natural_order(pair[0]))
    result = DiffResult("diff", server_file=server)
    run_each(result, diff_files, pairs, settings, jobs, progress)
    for side, lone in (("client", ours), ("server", theirs)):
        message = f"this file is in the {side} folder only"
        result.findings += [finding(f"only-on-{side}", file, "", message) for file in lone.values()]
        result.files += lone.values()
    return result


def _take_pairs(ours: dict[str, str], theirs: dict[str, str]) -> list[tuple[str, str]]:
    """By name, or else without the extension; then in any case, unless a folder has both."""
    ambiguous = {
        name
        for names in (ours, theirs)
        for name, count in Counter(map(str.lower, names)).items()
        if count > 1
    }

    def folded(name: str) -> str:
        return name if name.lower() in ambiguous else name.lower()

    def stem(name: str) -> str:
        return os.path.splitext(name)[0]

    keys: list[Callable[[str], str]] = [str, stem, folded, lambda name: stem(folded(name))]
    pairs = []
    for key in keys:
        twins = {key(name): name for name in theirs}
        for name in list(ours):
            if (twin := twins.pop(key(name), None)) is not None:
                pairs.append((ours.pop(name), theirs.pop(twin)))
    return pairs

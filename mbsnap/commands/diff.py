"""The diff command: two files, several clients against a server, or two folders."""

import gc
import os
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

from mbsnap.diagnoses.table import diagnosed
from mbsnap.errors import MbsnapError
from mbsnap.files import is_pipe
from mbsnap.findings import finding
from mbsnap.formats.document import LAZY_FROM
from mbsnap.inputs.batch import Progress, attempt, run_each
from mbsnap.inputs.loading import open_snapshot
from mbsnap.inputs.paths import in_natural_order, walk
from mbsnap.matches.peer_groups import PeerGroups, faults_of
from mbsnap.results.base import DiffResult, Opener, Result
from mbsnap.results.merging import merge
from mbsnap.settings.run import Settings
from mbsnap.snapshot import Snapshot
from mbsnap.snapshot_diff import compare_snapshots


def diff_snapshots(client: Snapshot, server: Snapshot, settings: Settings) -> DiffResult:
    """Return what `diff` reports for a client's loaded snapshot against the server's.

    That is each difference, and the likely causes. `settings` say how to pair the items of lists,
    and which differences to hide. The result also keeps both snapshots in `drawn`, for an HTML
    report to show.
    """
    result = diagnosed(compare_snapshots(client, server, settings.comparison))
    if client.exemptions and server.exemptions:  # both are frames of recordings
        from mbsnap.matches.two_frames import findings_beyond_values

        result.findings += findings_beyond_values(client, server, settings)
    result.drawn = {"": lambda: [client, server]}
    return result


def diff_files(client: str, server: str, settings: Settings) -> DiffResult:
    """Read a client's snapshot file and the server's, and return what `diff` reports for them.

    That is each difference that the settings do not hide, and the likely causes.
    """
    return diff_snapshots(_open_lazily(client, settings), _open_lazily(server, settings), settings)


def diff_peers(server_file: str, client_files: Sequence[str], settings: Settings) -> DiffResult:
    """Return how each of several clients' snapshots differs from the server's, for `diff`.

    The result also groups the files that agree with each other, which shows who is the odd one out.
    A client that cannot be read is reported, and the rest go on.

    `settings` say how to read the files, how to pair their items, and which differences do not
    count.
    """
    server = _open_lazily(server_file, settings)
    differing: dict[str, Opener] = {}  # by client

    def read_again(client_file: str) -> list[Snapshot]:
        """Read a client's file anew, and return its snapshot and the server's for the HTML page.

        Keeping every client's snapshot from the diff until then would take too much memory.
        """
        return [_open_lazily(client_file, settings), server]

    def differ(one: Snapshot, other: Snapshot) -> bool:
        """Return whether two clients' snapshots differ in anything that the settings do not hide.

        Clients that do not are grouped, so that the report can say which of them agree with each
        other.
        """
        return bool(faults_of(compare_snapshots(one, other, settings.comparison).result, settings))

    groups = PeerGroups(server_file, server, differ)

    def add_client(client_file: str) -> Result:
        """Diff one client's file against the server's snapshot, and return the result.

        Also put the client in `groups` with those that it agrees with. If it differs, note in
        `differing` how the HTML page can get both snapshots later.
        """
        gc.collect(0)  # the last client, unless it leads a group
        client = _open_lazily(client_file, settings)
        result = diff_snapshots(client, server, settings)
        both_snapshots = result.drawn.pop("")
        faults = faults_of(result, settings)
        groups.add(client_file, client, faults, client.source.data)
        if faults:
            # Holding every client would take memory, but a pipe can be read only once.
            from_disk = partial(read_again, client_file)
            differing[client_file] = both_snapshots if is_pipe(client_file) else from_disk
        return result

    total = DiffResult("diff", server_file=server_file)
    merge(total, (attempt("diff", add_client, client_file) for client_file in client_files))
    total.drawn = differing or {"": lambda: [server]}
    total.groups = groups.names
    return total


def diff_folders(
    client: str, server: str, settings: Settings, jobs: int, progress: Progress
) -> DiffResult:
    """Return the diff of each file in the folder `client` with its namesake in `server`.

    A file that only one folder has is reported too. `jobs` is the most processes to use, and
    `progress` may show a bar.

    `settings` say which files to skip, how to read the rest, and how to compare them, such as what
    to ignore.
    """
    client_files, server_files = _files_in(client, settings), _files_in(server, settings)
    pairs = _take_pairs(client_files, server_files)
    if not pairs:
        cause = f"no file is in both {client} and {server}, so there is nothing to compare"
        raise MbsnapError(cause)
    result = DiffResult("diff", server_file=server)
    if len(pairs) == 1:
        [result.server_namesake] = pairs.values()
    work = [(file, pairs[file]) for file in sorted(pairs, key=in_natural_order)]
    run_each(result, diff_files, work, settings, jobs, progress)
    for side, lone in (("client", client_files), ("server", server_files)):
        message = f"this file is in the {side} folder only"
        result.findings += [finding(f"only-on-{side}", file, "", message) for file in lone.values()]
        result.files += lone.values()
    return result


def _open_lazily(file: str, settings: Settings) -> Snapshot:
    """Return a file's snapshot, checking a large one for damage only where the diff looks.

    That saves decoding the parts that are the same on both sides. `settings` say how to read the
    file, such as with which schema and renames.
    """
    return open_snapshot(file, settings, lazy_from=LAZY_FROM)


def _files_in(folder: str, settings: Settings) -> dict[str, str]:
    """Return the paths of a folder's files, keyed by their paths within it.

    Those that match an --exclude glob in `settings` are left out. A diff of two folders pairs the
    client's files with the server's by those keys.
    """
    return {os.path.relpath(file, folder): file for file in walk(folder, settings.exclude)}


def _take_pairs(client_files: dict[str, str], server_files: dict[str, str]) -> dict[str, str]:
    """Pair the files of two folders by name for a diff, and return the server's for each client's.

    Both dicts map a path within the folder to the full path. Paired files are removed from them,
    which leaves those that one side lacks. 12.json pairs with 12.json, or else with 12.bin. Then
    letter case is ignored, so that Tasks.bin pairs with tasks.bin, unless a folder has both.
    """
    ambiguous = {
        name
        for names in (client_files, server_files)
        for name, count in Counter(map(str.lower, names)).items()
        if count > 1
    }

    def folded(name: str) -> str:
        """Return a file's name in lower case, so that a client's Tasks.bin pairs with tasks.bin.

        It stays as it is if it is `ambiguous`: only its case tells it from another in one folder.
        """
        return name if name.lower() in ambiguous else name.lower()

    def stem(name: str) -> str:
        """Return a file's name without its extension, so that 12.json pairs with 12.bin."""
        return os.path.splitext(name)[0]

    ever_looser: list[Callable[[str], str]] = [str, stem, folded, lambda name: stem(folded(name))]
    pairs = {}
    for key in ever_looser:
        twins = {key(name): name for name in server_files}
        for name in list(client_files):
            twin = twins.pop(key(name), None)
            if twin is not None:
                pairs[client_files.pop(name)] = server_files.pop(twin)
    return pairs

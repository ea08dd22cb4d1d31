"""The arguments and flags of `mbsnap diff`."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated

from typer import Argument, BadParameter

from mbsnap.cli.flags import Flags, with_flags
from mbsnap.cli.options import Jobs, Output
from mbsnap.cli.output import deliver, sifter
from mbsnap.cli.streams import progress
from mbsnap.files import STDIN, is_folder, real_path
from mbsnap.inputs.paths import distinct, expand, is_batch, matches
from mbsnap.results.base import Result
from mbsnap.settings.options import Comparing, Reading


@with_flags("exclude", "jobs", Comparing, Reading, Output, "position")
def diff(
    paths: Annotated[
        list[str],
        Argument(metavar="CLIENT... SERVER", help="Files in any formats, or two folders."),
    ],
    flags: Flags,
    output: Output,
    jobs: Jobs = 1,
) -> None:
    """Show which task, entity and member differ from the server.

    \b
    mbsnap diff client.json server.bin
    mbsnap diff client1.bin client2.bin client3.bin server.bin
    mbsnap diff client.bin server.bin --tolerance 1e-4 --ignore Tick
    """
    from mbsnap.commands.diff import diff_files, diff_folders, diff_peers
    from mbsnap.inputs.batch import attempt

    # A task is an order given to units. `flags` has the options for reading and comparing, `output`
    # says which reports to write, and `jobs` is the most processes to use.
    clients, server = _clients_and_server(paths)
    settings = flags.settings()
    sift = sifter(output, settings)
    work: Callable[[], Result]
    if is_folder(server):
        work = partial(diff_folders, clients[0], server, settings, jobs, progress)
    else:
        clients = _client_files(clients, server, settings.exclude)
        if len(clients) == 1:
            work = partial(attempt, "diff", diff_files, clients[0], server, settings)
        else:
            work = partial(attempt, "diff", diff_peers, server, clients, settings)
    deliver(work, output, sift, paths=paths)


def _clients_and_server(paths: list[str]) -> tuple[list[str], str]:
    """Split the arguments of `mbsnap diff` into the clients' paths and the server's, which is last.

    Raise a usage error unless they are files, or two folders. A glob of clients' files is left as
    it is, since it must wait for the config's `exclude`.
    """
    peers = matches(paths)
    if not is_folder(peers[-1]):
        peers = [*paths[:-1], *matches([paths[-1]])]
    *clients, server = peers
    folders = [peer for peer in peers if is_folder(peer)]
    are_two_folders = len(folders) == len(peers) == 2
    if not clients or peers.count(STDIN) > 1 or (folders and not are_two_folders):
        raise BadParameter("give one or more clients' files and then the server's, or two folders")
    return clients, server


def _client_files(clients: list[str], server: str, exclude: Sequence[str]) -> list[str]:
    """Return the files to diff against `server`, from the clients' paths and globs, each once.

    A glob does not bring in files that `exclude` matches, nor the server's own, so that `diff
    "*.bin" server.bin` does not compare the server with itself.
    """
    if any(is_batch([client]) for client in clients):
        files = [source.file for source in expand(clients, exclude)]
        clients = [file for file in files if real_path(file) != real_path(server)]
        if not clients:
            raise BadParameter("only the server's file matches the clients' pattern")
    return distinct(clients)

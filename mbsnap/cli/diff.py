from typing import Annotated

from typer import Argument, BadParameter

from mbsnap.cli.options import Comparing, Exclude, Jobs, Output, Reading, with_option_groups
from mbsnap.cli.output import deliver, progress, sifter
from mbsnap.files import is_folder, real_path
from mbsnap.results.base import Result


@with_option_groups
def diff(
    paths: Annotated[
        list[str],
        Argument(metavar="CLIENT... SERVER", help="Files in any formats, or two folders."),
    ],
    comparing: Comparing,
    reading: Reading,
    output: Output,
    exclude: Exclude = None,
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
    from mbsnap.inputs.paths import distinct, expand, is_batch, matches

    # A glob of clients' files waits for the excludes.
    words = matches(paths)
    paths = words if is_folder(words[-1]) else [*paths[:-1], *matches(paths[-1:])]
    *clients, server = paths
    folders = sum(map(is_folder, paths))
    if not clients or paths.count("-") > 1 or (folders and (folders, len(paths)) != (2, 2)):
        raise BadParameter("give one or more clients' files and then the server's, or two folders")
    sift = sifter(output, reading.settings(comparing, exclude))
    settings = sift.settings
    if not folders and any(is_batch([client]) for client in clients):
        found = [one.file for one in expand(clients, settings.exclude)]
        clients = [one for one in found if real_path(one) != real_path(server)]
        if not clients:
            raise BadParameter("only the server's file matches the clients' pattern")

    clients = distinct(clients)

    def work() -> Result:
        if folders:
            return diff_folders(clients[0], server, settings, jobs, progress)
        if len(clients) == 1:
            return attempt("diff", diff_files, clients[0], server, settings)
        return attempt("diff", lambda file: diff_peers(clients, file, settings), server)

    deliver(work, output, settings, sift)

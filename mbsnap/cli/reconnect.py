"""The arguments and flags of `mbsnap reconnect`."""

from typing import Annotated

from typer import Argument, Option

from mbsnap.cli.flags import Flags, with_flags
from mbsnap.cli.options import Output
from mbsnap.cli.output import deliver, sifter
from mbsnap.inputs.paths import only_match
from mbsnap.results.base import Result
from mbsnap.settings.options import Comparing, Reading


@with_flags(Comparing, Reading, Output, "position")
def reconnect(
    before: Annotated[
        str, Argument(metavar="BEFORE", help="Tasks or player states before the drop.")
    ],
    after: Annotated[str, Argument(metavar="AFTER", help="The same, right after the rebuild.")],
    flags: Flags,
    output: Output,
    players: Annotated[
        str | None, Option(metavar="PATH", help="Where the player states are, if there is doubt.")
    ] = None,
) -> None:
    """Show what a reconnect lost, of tasks, entities and players.

    \b
    mbsnap reconnect payload.bin rebuilt.bin
    mbsnap reconnect logout.json login.json --schema player.schema.json
    """
    from mbsnap.commands.reconnect import reconnect_files
    from mbsnap.inputs.batch import attempt

    # A player who drops out and rejoins may lose tasks (orders to units) and other state. `flags`
    # has the options for reading and comparing, and `output` says which reports to write.
    old, new = only_match(before), only_match(after)
    settings = flags.settings()

    def work() -> Result:
        """Return what a rejoining player lost between the snapshot files `old` and `new`.

        It is a function so that the report's paths can be checked before it runs. `attempt` turns
        an error into a result, which blames `new` if the error names no file.
        """
        return attempt("reconnect", lambda file: reconnect_files(old, file, settings, players), new)

    deliver(work, output, sifter(output, settings), paths=[before, after])

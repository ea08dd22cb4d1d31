from typing import Annotated

from typer import Argument, Option

from mbsnap.cli.options import Comparing, Output, Reading, with_option_groups
from mbsnap.cli.output import deliver, sifter
from mbsnap.inputs.paths import only_match
from mbsnap.results.base import Result


@with_option_groups
def reconnect(
    before: Annotated[
        str, Argument(metavar="BEFORE", help="Tasks or player states before the drop.")
    ],
    after: Annotated[str, Argument(metavar="AFTER", help="The same, right after the rebuild.")],
    comparing: Comparing,
    reading: Reading,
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
    from mbsnap.inputs.batch import attempt
    from mbsnap.inputs.loading import open_snapshot
    from mbsnap.reconnects import report as rules

    before, after = only_match(before), only_match(after)
    sift = sifter(output, reading.settings(comparing))
    settings = sift.settings

    def work(file: str) -> Result:
        old, new = open_snapshot(before, settings), open_snapshot(file, settings)
        return rules.reconnect(old, new, settings.comparison, players)

    deliver(lambda: attempt("reconnect", work, after), output, settings, sift)

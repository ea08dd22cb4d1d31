"""The arguments and flags of `mbsnap triage`."""

from functools import partial
from typing import Annotated

from typer import Argument

from mbsnap.cli.flags import Flags, with_flags
from mbsnap.cli.options import Jobs, Output
from mbsnap.cli.output import deliver
from mbsnap.cli.streams import progress
from mbsnap.settings.choices import timeline_flags
from mbsnap.settings.options import MATCH_GROUPS
from mbsnap.settings.sifting import Sifter


@with_flags(*MATCH_GROUPS, Output, "position")
def triage(
    matches: Annotated[
        list[str],
        Argument(metavar="MATCH...", help="Folders or zips, each with the peers of one match."),
    ],
    flags: Flags,
    output: Output,
    jobs: Jobs = 1,
) -> None:
    """Group many desynced matches by the bugs behind them.

    \b
    mbsnap triage Nightly/*.zip --jobs 0
    mbsnap triage Nightly/*.zip --baseline known-bugs.json --report html=bugs.html
    """
    from mbsnap.commands.triage import find_bugs
    from mbsnap.settings.baseline import known_bugs

    # `flags` has the options that commands share, and `output` says which reports to write. Its
    # baseline is an earlier report, whose bugs are accepted. `jobs` is the most processes to use.
    settings = flags.settings()
    work = partial(
        find_bugs,
        matches,
        settings,
        flags=timeline_flags(flags.typed),
        known=known_bugs(output.baseline) if output.baseline else None,
        jobs=jobs,
        progress=progress,
    )
    deliver(work, output, Sifter(settings), paths=matches, renews_baseline=True)

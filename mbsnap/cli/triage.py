from functools import partial
from typing import Annotated

from typer import Argument

from mbsnap.cli.following import Following
from mbsnap.cli.options import Comparing, Jobs, Output, Reading, with_option_groups
from mbsnap.cli.output import deliver, progress
from mbsnap.commands.pasting import command_line
from mbsnap.commands.sifting import Sifter
from mbsnap.findings import Finding


@with_option_groups
def triage(
    matches: Annotated[
        list[str],
        Argument(metavar="MATCH...", help="Folders or zips, each with the peers of one match."),
    ],
    following: Following,
    comparing: Comparing,
    reading: Reading,
    output: Output,
    jobs: Jobs = 1,
) -> None:
    """Group many desynced matches by the bugs behind them.

    \b
    mbsnap triage Nightly/*.zip --jobs 0
    mbsnap triage Nightly/*.zip --baseline bugs.json --report json=bugs.json
    """
    from mbsnap.cli.baseline import known_bugs
    from mbsnap.timelines.triage import triage as group

    settings, scope = following.settings(reading, comparing), following.scope()
    known = known_bugs(output.baseline) if output.baseline else None
    ids = {one.id for one in known or ()}

    def new(findings: list[Finding]) -> list[Finding]:
        return [one for one in findings if one.details.get("bug") not in ids]

    given = {
        name: value
        for options in (following, comparing, reading)
        for name, value in vars(options).items()
        if value != getattr(type(options), name)
    }
    command = partial(command_line, "timeline", given)
    output.renews_baseline = True
    work = partial(group, matches, scope, settings, command, known, jobs, progress)
    deliver(work, output, settings, Sifter(settings, None if known is None else new))

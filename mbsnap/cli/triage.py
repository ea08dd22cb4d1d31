from functools import partial
from typing import Annotated

from typer import Argument

from mbsnap.cli.following import Following
from mbsnap.cli.options import Comparing, Jobs, Output, Reading, with_option_groups
from mbsnap.cli.output import deliver, progress
from mbsnap.commands.pasting import command_line
from mbsnap.findings import Finding
from mbsnap.settings.sifting import Sifter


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
    mbsnap triage Nightly/*.zip --baseline known-bugs.json --report html=bugs.html
    """
    from mbsnap.cli.baseline import known_bugs
    from mbsnap.commands.triage import triage as group

    settings, scope = following.settings(reading, comparing), following.scope()
    known = known_bugs(output.baseline) if output.baseline else None
    by_id = {bug.id: bug for bug in known or ()}

    def is_known(found: Finding) -> bool:
        bug = by_id.get(found.details.get("bug", ""))
        return bug is not None and bug.excuses(is_healed=found.rule == "healed-desync")

    def new(findings: list[Finding]) -> list[Finding]:
        return [found for found in findings if not is_known(found)]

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

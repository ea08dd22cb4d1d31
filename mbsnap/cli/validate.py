from typing import Annotated

from typer import Argument

from mbsnap.cli.options import (
    Comparing,
    Exclude,
    Handle,
    Jobs,
    Key,
    Output,
    Reading,
    with_option_groups,
)
from mbsnap.cli.output import deliver, progress
from mbsnap.results.base import Result


@with_option_groups
def validate(
    paths: Annotated[list[str], Argument(metavar="PATH...", help="Files, folders, globs, or -.")],
    reading: Reading,
    output: Output,
    exclude: Exclude = None,
    jobs: Jobs = 1,
    key: Key = None,
    handle: Handle = None,
) -> None:
    """Check the schema, every rule, and the project's own checks.

    \b
    mbsnap validate server.json
    mbsnap validate Snapshots --fail-on warning --report junit=report.xml
    """
    from mbsnap.commands.validate import validate_file
    from mbsnap.inputs.batch import run_each
    from mbsnap.inputs.paths import expand

    settings = reading.settings(Comparing(key=key, handle=handle), exclude)
    work = [(one.file,) for one in expand(paths, settings.exclude, output.own_files())]
    deliver(
        lambda: run_each(Result("validate"), validate_file, work, settings, jobs, progress),
        output,
        settings,
    )

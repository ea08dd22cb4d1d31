from typing import Annotated

from typer import Argument, Option

from mbsnap.cli.options import Comparing, Handle, Output, Reading, with_option_groups
from mbsnap.cli.output import deliver
from mbsnap.files import is_recording
from mbsnap.formats.document import LAZY_FROM
from mbsnap.inputs.paths import only_match
from mbsnap.results.base import Result


@with_option_groups
def inspect(
    file: Annotated[str, Argument(metavar="FILE", help="A snapshot, save or recording, or -.")],
    reading: Reading,
    output: Output,
    task: Annotated[
        int | None, Option(metavar="ID", help="Show the task with this MyTaskID.")
    ] = None,
    agent: Annotated[
        int | None, Option(metavar="UID", help="Show the agent and entity with this UniqueID.")
    ] = None,
    path: Annotated[
        list[str] | None, Option("--path", metavar="PATH", help="Show what is here. Repeatable.")
    ] = None,
    sizes: Annotated[bool, Option("--sizes", help="Rank the members by their bytes.")] = False,
    handle: Handle = None,
) -> None:
    """Show what a file is and what it holds.

    Findings do not change the exit code.

    \b
    mbsnap inspect server.json
    mbsnap inspect Server.mbrec@112 --agent 42
    mbsnap inspect server.json --path "TaskRecords[*].TemplateKey"
    """
    from mbsnap.commands import inspect as inspecting
    from mbsnap.inputs.batch import attempt
    from mbsnap.inputs.loading import open_snapshot

    file, settings = only_match(file), reading.settings(Comparing(handle=handle))

    # The other formats give the number of raw values, and a schema is checked everywhere anyway.
    lazy = output.format == "text" and not output.files and not (settings.schema_file or sizes)

    def work(name: str) -> Result:
        if is_recording(name) and not (path or sizes or (task, agent) != (None, None)):
            from mbsnap.recordings.overview import overview
            from mbsnap.recordings.recording import Recording

            return overview(Recording(name, settings.reading.max_size))
        snapshot = open_snapshot(name, settings, lazy_from=LAZY_FROM if lazy else None)
        return inspecting.inspect(snapshot, task, agent, path or [], sizes, settings.comparison)

    deliver(lambda: attempt("inspect", work, file), output, settings)

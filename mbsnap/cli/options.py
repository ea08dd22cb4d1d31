"""The flags that several commands have, and that are no settings: how to run, report and write.

Those that are settings are declared in `settings/options.py`.
"""

from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated, NamedTuple

from typer import BadParameter, Option

from mbsnap.inputs.paths import only_match
from mbsnap.reports import Format

Jobs = Annotated[
    int,
    Option("--jobs", "-j", min=0, metavar="N", help="Processes to work with; 0 is one per core."),
]
InPlace = Annotated[bool, Option("--in-place", help="Replace the file, atomically.")]
Backup = Annotated[bool, Option("--backup", help="With --in-place, keep FILE.bak.")]
Force = Annotated[bool, Option("--force", help="Let -o overwrite a file.")]


class FailOn(StrEnum):
    """The least severity that makes a run exit with 1."""

    error = "error"
    warning = "warning"
    never = "never"


class ReportFile(NamedTuple):
    """A report that --report asks for, beside the one on standard output."""

    format: str
    file: str


@dataclass
class Output:
    """The flags that say which reports to write, and which findings fail the run."""

    format: Annotated[Format, Option(help="The report on standard output.")] = Format.text
    report: Annotated[
        list[str] | None, Option(metavar="FORMAT=FILE", help="Also write a report. Repeatable.")
    ] = None
    fail_on: Annotated[FailOn, Option(help="The least severity that exits 1.")] = FailOn.error
    baseline: Annotated[
        str | None, Option(metavar="REPORT.json", help="Hide the findings of this earlier report.")
    ] = None

    def __post_init__(self) -> None:
        """Parse each --report FORMAT=FILE into `report_files`, and expand a glob in --baseline.

        That option names an earlier report, whose faults are accepted. A mistake in either option
        thus raises an error before the command does any work.
        """
        self.report_files = [_report_file(text) for text in self.report or ()]
        if self.baseline:
            self.baseline = only_match(self.baseline)

    @property
    def formats(self) -> list[str]:
        """Return the format of each report to make: that of --format, then that of each --report.

        Commands look here to skip work that only some formats need, such as the HTML page's data.
        """
        return [self.format, *(report.format for report in self.report_files)]

    def own_files(self) -> list[str]:
        """Return the paths of the reports to write, and of the accepted earlier one (--baseline).

        Commands leave them out when they search a folder, so that no report is taken for a
        snapshot.
        """
        files = [report.file for report in self.report_files]
        return [*files, self.baseline] if self.baseline else files


def _report_file(text: str) -> ReportFile:
    """Split a value of --report, such as html=desync.html, into the format and the file to write.

    Raise a usage error that lists the formats, if the format is unknown or the file is missing.
    """
    format, _, file = text.partition("=")
    if format not in Format.__members__ or not file:
        advice = f"write it as FORMAT=FILE, with one of {', '.join(Format)}"
        raise BadParameter(advice, param_hint="--report")
    return ReportFile(format, file)

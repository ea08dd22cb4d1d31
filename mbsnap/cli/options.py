"""Options that several commands share, each defined once."""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from enum import StrEnum
from functools import wraps
from typing import Annotated, Any, get_args

from typer import BadParameter, Option
from typer.models import ArgumentInfo

from mbsnap.formats.document import ReadOptions
from mbsnap.inputs.paths import matches, only_match
from mbsnap.reports import Format
from mbsnap.settings.choices import Choices
from mbsnap.settings.config import find_config
from mbsnap.settings.run import Settings
from mbsnap.values.paths import split, split_assignment

_UNITS = {"": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30}


class FailOn(StrEnum):
    error = "error"
    warning = "warning"
    never = "never"


RedirectFiles = Annotated[
    list[str] | None,
    Option("--redirects", metavar="INI", help="Apply this file's CoreRedirects. Repeatable."),
]
Exclude = Annotated[
    list[str] | None,
    Option("--exclude", metavar="GLOB", help="Skip these files in folders and globs. Repeatable."),
]
Jobs = Annotated[
    int,
    Option("--jobs", "-j", min=0, metavar="N", help="Processes to work with; 0 is one per core."),
]
FramePattern = Annotated[
    str | None,
    Option(metavar="REGEX", help="Finds the frame in a file name: one group, or named ones."),
]
ConfigFile = Annotated[
    str | None, Option("--config", metavar="FILE", help="Read this, not the nearest mbsnap.toml.")
]
NoConfig = Annotated[bool, Option("--no-config", help="Do not read mbsnap.toml.")]
InPlace = Annotated[bool, Option("--in-place", help="Replace the file, atomically.")]
Backup = Annotated[bool, Option("--backup", help="With --in-place, keep FILE.bak.")]
Moves = Annotated[
    list[str] | None,
    Option("--move", metavar="FROM=TO", help="A value has moved between these paths. Repeatable."),
]
Key = Annotated[
    list[str] | None,
    Option(metavar="PATTERN=MEMBER", help="The member, or path, that is a list's id. Repeatable."),
]
Handle = Annotated[
    list[str] | None,
    Option(
        metavar="PATH",
        help="Each entity's own handle, which then counts as that entity. Repeatable.",
    ),
]
Force = Annotated[bool, Option("--force", help="Let -o overwrite a file.")]


@dataclass
class Reading:
    schema: Annotated[
        str | None, Option(metavar="FILE", help="Types from `mbsnap schema generate`.")
    ] = None
    redirects: RedirectFiles = None
    tasks: Annotated[
        str | None, Option(metavar="PATH", help="Where the task array is, if there is doubt.")
    ] = None
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="For text that is not Unicode: gbk, cp1252, ...")
    ] = None
    offset: Annotated[
        int,
        Option(min=0, metavar="N", help="Skip a game's own header of N bytes.", show_default=False),
    ] = 0
    max_size: Annotated[
        str, Option(metavar="SIZE", help="The most data to take, in bytes or as 2G or 64MiB.")
    ] = "512MiB"
    config: ConfigFile = None
    no_config: NoConfig = False

    def settings(
        self,
        comparing: "Comparing | None" = None,
        exclude: list[str] | None = None,
        moves: list[str] | None = None,
        drops: list[str] | None = None,
        frame_pattern: str | None = None,
        line_pattern: str | None = None,
    ) -> Settings:
        if self.config is not None and self.no_config:
            raise BadParameter("give either --config or --no-config")
        config = only_match(self.config) if self.config else self.config
        comparing = comparing or Comparing()
        return Choices(
            config=find_config() if config is None and not self.no_config else config,
            schema=self.schema and only_match(self.schema),
            redirects=matches(self.redirects or ()),
            tasks=self.tasks,
            reading=ReadOptions(self.encoding, self.offset, _size(self.max_size)),
            exclude=exclude or (),
            moves=_assignments(moves, "--move", "FROM=TO"),
            drop=drops or (),
            tolerance=comparing.tolerance,
            ignore=comparing.ignore or (),
            handle=comparing.handle or (),
            frame_pattern=frame_pattern,
            line_pattern=line_pattern,
            also_ignore=comparing.also_ignore or (),
            keys=_assignments(comparing.key, "--key", "PATTERN=MEMBER, as in Entities=UID"),
        ).settings()


@dataclass
class Comparing:
    tolerance: Annotated[
        float | None, Option(metavar="X", help="Hide float differences up to this absolute size.")
    ] = None
    ignore: Annotated[
        list[str] | None,
        Option(
            metavar="PATTERN", help="Hide a path and all below it; [*] and ** match. Repeatable."
        ),
    ] = None
    also_ignore: Annotated[
        list[str] | None,
        Option(metavar="PATTERN", help="As --ignore, but keep the config's list too. Repeatable."),
    ] = None
    key: Key = None
    handle: Handle = None


@dataclass
class Output:
    format: Annotated[Format, Option(help="The report on standard output.")] = Format.text
    report: Annotated[
        list[str] | None, Option(metavar="FORMAT=FILE", help="Also write a report. Repeatable.")
    ] = None
    fail_on: Annotated[FailOn, Option(help="The least severity that exits 1.")] = FailOn.error
    baseline: Annotated[
        str | None, Option(metavar="REPORT.json", help="Hide the findings of this earlier report.")
    ] = None
    position: Annotated[
        str | None,
        Option(metavar="PATH", help="The vector at which the HTML page draws an entity."),
    ] = None

    def __post_init__(self) -> None:
        split(self.position or "Location")
        self.files = [text.partition("=")[::2] for text in self.report or ()]
        if any(name not in Format.__members__ or not file for name, file in self.files):
            advice = f"write it as FORMAT=FILE, with one of {', '.join(Format)}"
            raise BadParameter(advice, param_hint="--report")
        self.baseline = self.baseline and only_match(self.baseline)
        # The command's own paths, which no report may replace.
        self.arguments: list[str] = []
        self.out: str | None = None
        self.renews_baseline = False  # its JSON report holds all that the baseline does

    def own_files(self) -> list[str]:
        """The reports, which are no inputs even when they lie in a folder of snapshots."""
        return [file for _, file in self.files] + ([self.baseline] if self.baseline else [])


def _assignments(texts: list[str] | None, option: str, form: str) -> list[tuple[str, str]]:
    pairs = list(map(split_assignment, texts or ()))
    if not all(map(all, pairs)):
        raise BadParameter(f"write it as {form}", param_hint=option)
    return pairs


def _size(text: str) -> int:
    match = re.fullmatch(r"(\d+)\s*(?:([kmg])i?)?b?", text.strip().lower())
    if not match or not int(match[1]):
        raise BadParameter("write it in bytes, or as 2G or 64MiB", param_hint="--max-size")
    return int(match[1]) * _UNITS[match[2] or ""]


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer the fields of each dataclass parameter as options of the command."""
    parameters = inspect.signature(command).parameters.values()
    groups: dict[str, Any] = {
        one.name: one.annotation for one in parameters if is_dataclass(one.annotation)
    }
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}
    flat = [one for one in parameters if one.name not in groups]
    flat += [field for group in fields.values() for field in group.values()]
    positional = [
        one.name for one in flat if isinstance(get_args(one.annotation)[-1], ArgumentInfo)
    ]

    @wraps(command)
    def run(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{field: values.pop(field) for field in fields[name]})
        if output := values.get("output"):
            for value in (values[name] for name in positional):
                output.arguments += [value] if isinstance(value, str) else value
            output.out = values.get("out")
        command(**values)

    run.__signature__ = inspect.Signature([one.replace(kind=one.KEYWORD_ONLY) for one in flat])  # type: ignore[attr-defined]
    run.__annotations__ = {one.name: one.annotation for one in flat}
    return run

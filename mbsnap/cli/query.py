import shutil
import sys
from collections.abc import Iterable, Iterator
from enum import StrEnum
from itertools import islice
from textwrap import fill
from typing import Annotated

from typer import Argument, BadParameter, Option

from mbsnap.cli.options import (
    Comparing,
    Exclude,
    Force,
    FramePattern,
    Handle,
    Key,
    Reading,
    with_option_groups,
)
from mbsnap.cli.output import emit, emit_text, progress, settings_files, warn
from mbsnap.cli.overwrites import refuse_other_inputs
from mbsnap.files import refuse_overwrite
from mbsnap.inputs.paths import expand
from mbsnap.reports.escape import visible
from mbsnap.wording import plural


class Format(StrEnum):
    text = "text"
    json = "json"
    csv = "csv"


@with_option_groups
def query(
    words: Annotated[
        list[str], Argument(metavar="SQL PATH...", help="A SELECT, then files, folders or globs.")
    ],
    reading: Reading,
    tables: Annotated[
        bool, Option("--tables", help="List the tables and columns; give no SQL.")
    ] = False,
    format: Annotated[Format, Option(help="The rows on standard output.")] = Format.text,
    out: Annotated[
        str | None,
        Option("-o", "--output", metavar="OUT.parquet", help="Write the rows as Parquet."),
    ] = None,
    force: Force = False,
    key: Key = None,
    handle: Handle = None,
    frame_pattern: FramePattern = None,
    exclude: Exclude = None,
) -> None:
    """Ask snapshots anything, in DuckDB's SQL.

    \b
    mbsnap query --tables server.bin
    mbsnap query "select UniqueID from Health where Current < 0" Dumps
    """
    from mbsnap.commands import query as querying
    from mbsnap.queries import results

    sql, paths = ("", words) if tables else (words[0], words[1:])
    if not paths:
        raise BadParameter("give the SQL, and then the files")
    if out is not None and (tables or not out.lower().endswith(".parquet")):
        raise BadParameter("it takes a query's rows, and must end in .parquet", param_hint="-o")
    pattern = None if tables else frame_pattern
    settings = reading.settings(Comparing(key=key, handle=handle), exclude, frame_pattern=pattern)
    inputs = [one.file for one in expand(paths, settings.exclude, [out] if out else [])]
    if out:
        refuse_other_inputs({"": out}, [*inputs, *settings_files(settings)])
        if not force:
            refuse_overwrite(out)
        querying.export(sql, inputs, settings, progress, warn, out)
    elif tables and format == Format.text:
        emit_text(
            "".join(_described(*one) for one in querying.table_list(inputs, settings, progress))
        )
    elif tables:
        listed = querying.table_list(inputs, settings, progress)
        rows = ((table, *column) for table, _, columns in listed for column in columns)
        _emit(getattr(results, f"{format}_lines")(("table", "column", "type"), rows), format)
    else:
        with querying.queried(sql, inputs, settings, progress, warn) as result:
            is_text = format == Format.text
            _emit(
                results.text_lines(*result, visible)
                if is_text
                else getattr(results, f"{format}_lines")(*result),
                format,
            )


def _described(table: str, count: int, columns: Iterable[tuple[str, str]]) -> str:
    """A nested type is cut short; --format json has it whole."""
    listed = ", ".join(
        f"{name}\0{type_ if len(type_) <= 40 else type_[:37] + '...'}".replace(" ", "\0")
        for name, type_ in columns
    )
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else 80
    lines = fill(listed, width, initial_indent="  ", subsequent_indent="  ", break_long_words=False)
    body = "\n".join(visible(line.replace("\0", " ")) for line in lines.split("\n"))
    return f"{visible(table)} ({plural(count, 'row')})\n{body}\n"


def _emit(lines: Iterator[str], format: Format) -> None:
    while text := "".join(islice(lines, 4096)):
        if format == Format.text:
            emit_text(text)
        else:
            emit(text.encode(errors="backslashreplace"))

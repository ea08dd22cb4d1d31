"""The top of inspect's text: what the file is, its tasks, the merge tree and typed values."""

from collections.abc import Iterable, Iterator
from io import StringIO
from typing import Any

from mbsnap.formats.document import TITLES
from mbsnap.reports.escape import visible
from mbsnap.results.inspection import InspectResult
from mbsnap.values.outline import Outline
from mbsnap.wording import plural

_TASK_ROWS, _TASK_ROWS_BESIDE_ENTITIES, _MERGES = 12, 3, 4
_FRAGMENTS, _MEMBERS = 16, 25


def inspection_lines(result: InspectResult, width: int) -> Iterator[tuple[str, str]]:
    """Each line with its style."""
    yield result.files[0], "bold"
    yield from ((line, "") for line in describe_file(result))
    total = len(result.snapshot.source.data)
    if result.size_table:
        yield from _shares(result.size_table(), "member", total, _MEMBERS)
        if not result.is_drilled:
            return
    if result.fragment_table:
        yield from _shares(result.fragment_table(), "type", total, _FRAGMENTS)
    if result.task_table and (tasks := result.task_table()):
        yield "", ""
        is_crowded = result.fragment_table and len(tasks) > _TASK_ROWS // 2
        rows = _TASK_ROWS_BESIDE_ENTITIES if is_crowded else _TASK_ROWS
        yield from ((line, "path") for line in _task_table(tasks, width, rows))
        if not is_crowded and result.merge_tree and (merges := result.merge_tree()):
            yield from (("", ""), ("Merge tree", "bold"))
            for executor in merges[:_MERGES]:
                yield from ((line, "path") for line in _tree(_merge_node(executor, True)))
            if len(merges) > _MERGES:
                yield f"... {len(merges) - _MERGES:,} more; --format json lists all", "dim"
    closed = False
    for root in result.outline():
        yield "", ""
        for line in _tree(root):
            closed |= "= an object with" in line or "= a list of" in line or "= a map of" in line
            yield line, "path"
    hints = ["--path PATH opens a value; `mbsnap convert` prints them all"] if closed else []
    if not result.snapshot.document.is_checked:
        hints.append("Long lists were not read to their ends; --format json checks every byte")
    if hints:
        yield "", ""
        yield from ((hint, "dim") for hint in hints)


def describe_file(result: InspectResult) -> Iterator[str]:
    snapshot, document = result.snapshot, result.snapshot.document
    parts = ["One frame" if "a recording" in document.layers else TITLES[snapshot.format]]
    if document.tags:
        parts.append(f"{document.tags} tags")
        parts.append(f"GVAS save from {document.save.engine}" if document.save else "no header")
    parts += [document.encoding] if document.encoding else []
    yield ", ".join(parts + [f"in {wrapper}" for wrapper in reversed(document.layers)])
    if document.save and document.save.class_path:
        yield f"Class {document.save.class_path}"
    counts = (result.tasks, "task"), (result.agents, "agent"), (result.shells, "shell")
    parts = [plural(*one) for one in counts] if result.tasks else ["No task records"]
    if result.entities is not None:
        parts = [plural(result.entities, "entity"), *(part.lower() for part in parts)]
    if result.is_old is not None:
        parts.append("old layout (see `mbsnap migrate`)" if result.is_old else "current layout")
    rest = (snapshot.raw_values, "raw value"), (len(document.trailer), "trailer byte")
    yield ", ".join(parts + [plural(*one) for one in rest if one[0]])


def _shares(
    rows: list[dict[str, Any]], key: str, total: int, most: int
) -> Iterator[tuple[str, str]]:
    yield "", ""
    yield f"{'Count':>9}  {'Bytes':>11}  Share  {'Fragment' if key == 'type' else 'Member'}", "bold"
    for row in rows[:most]:
        yield (
            f"{row['count']:>9,}  {row['bytes']:>11,}  {row['bytes'] / total:>5.0%}  {row[key]}",
            "path",
        )
    if len(rows) > most:
        yield f"... {len(rows) - most:,} more; --format json lists all", "dim"


def _task_table(tasks: list[dict[str, Any]], width: int, most: int) -> Iterator[str]:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for heading in ("Task", "Type", "Goal", "Agents", "Failed", "Role", "Template"):
        number = heading in ("Task", "Agents", "Failed")
        table.add_column(
            heading,
            justify="right" if number else "left",
            overflow="fold",
            no_wrap=heading != "Template",
        )
    for task in tasks[:most]:
        goal = f"UID {task['target']}" if task["type"] == "ChaseAttack" else task["goal_type"]
        template = (
            "" if task["template"] in ("", "None") else str(task["template"]).rpartition(".")[2]
        )
        cells = (
            task["id"],
            task["type"],
            goal,
            task["agents"],
            task["failed"],
            task["role"] or "",
            template,
        )
        table.add_row(*(Text("?" if cell is None else visible(str(cell))) for cell in cells))
    output = StringIO()
    Console(file=output, width=width, color_system=None, legacy_windows=False).print(table)
    yield from (line.replace("─", "-").rstrip() for line in output.getvalue().splitlines())
    if len(tasks) > most:
        yield f"... {len(tasks) - most:,} more; --task ID shows one, --format json lists all"


def _merge_node(task: dict[str, Any], is_executor: bool) -> Outline:
    agents = plural(task["agents"], "agent")
    name = (
        f"executor {task['id']}: {agents} of its own"
        if is_executor
        else f"shell {task['id']}: {agents}"
    )
    below = [_merge_node(shell, False) for shell in task["shells"][:_TASK_ROWS]]
    if len(task["shells"]) > _TASK_ROWS:
        below.append(Outline(f"... {len(task['shells']) - _TASK_ROWS:,} more"))
    return Outline(name, children=below)


def _tree(node: Outline, lead: str = "", indent: str = "") -> Iterable[str]:
    """ASCII guides, which every console and code page can show."""
    typed = f": {node.type}" if node.type else ""
    yield f"{lead}{node.name}{typed}" + (f" = {node.value}" if node.value else "")
    for below in node.children:
        last = below is node.children[-1]
        yield from _tree(
            below, indent + ("`- " if last else "|- "), indent + ("   " if last else "|  ")
        )

"""The top of inspect's text: what the file is, its tasks, the merge tree and typed values."""

from collections.abc import Iterator
from io import StringIO
from typing import Any

from mbsnap.formats.document import TITLES
from mbsnap.reports.escape import visible
from mbsnap.reports.lines import Line, unwrapped
from mbsnap.results.base import Table
from mbsnap.results.inspection import InspectResult
from mbsnap.snapshot import Snapshot
from mbsnap.values.outline import Outline
from mbsnap.wording import plural

# How many rows the text shows, so that it fits about one screen. The JSON report has all.
_MOST_TASKS = 12
_MOST_TASKS_BESIDE_ENTITIES = 3  # where there are too many to show below the table of fragments
_MOST_EXECUTORS = 4
_MOST_SHELLS = 12  # of one executor
_MOST_FRAGMENTS = 16
_MOST_MEMBERS = 25

_TASK_HEADINGS = "Task", "Type", "Goal", "Agents", "Failed", "Role", "Template"
_NUMBER_HEADINGS = "Task", "Agents", "Failed"
_UNOPENED = "= an object with", "= a list of", "= a map of"  # how an outline sums up a container


def inspection_lines(result: InspectResult, width: int) -> Iterator[Line]:
    """Yield `inspect`'s text about a snapshot, for a terminal of `width` columns.

    It has the file's format, and whichever tables the result holds: bytes by struct member or by
    fragment (an entity's component), and tasks (orders, such as move, given to units). The values
    follow as trees. The caller prints any faults in the file after this.
    """
    yield Line(result.files[0], "bold")
    yield from map(Line, describe_file(result))
    total_bytes = len(result.snapshot.source.data)
    if result.size_table:
        yield from _share_lines(result.size_table(), "member", total_bytes, _MOST_MEMBERS)
        # The sizes are all that is shown, unless the user also asked for certain values.
        if not result.is_drilled:
            return
    if result.fragment_table:
        yield from _share_lines(result.fragment_table(), "type", total_bytes, _MOST_FRAGMENTS)
    yield from _task_lines(result, width)
    yield from _outline_lines(result)


def describe_file(result: InspectResult) -> Iterator[str]:
    """Yield two or three lines on an inspected file: its format, any class, and what it holds.

    They head both the text and the HTML report of `inspect`.
    """
    yield _format_line(result.snapshot)
    save = result.snapshot.document.save
    if save and save.class_path:
        yield f"Class {save.class_path}"
    yield _contents_line(result)


def _format_line(snapshot: Snapshot) -> str:
    """Return a line that names a file's format, header and encoding, and what it is wrapped in.

    `inspect` prints it below the file's name. A wrapper is a layer such as compression.
    """
    document = snapshot.document
    # A snapshot that was taken out of a recording of many frames has no format of its own.
    parts = ["One frame" if "a recording" in document.layers else TITLES[snapshot.format]]
    # Unreal's binary format has a tag before each property, in "legacy" or "5.4+" style. A save
    # game also begins with a GVAS header.
    if document.tags:
        parts.append(f"{document.tags} tags")
        parts.append(f"GVAS save from {document.save.engine}" if document.save else "no header")
    if document.encoding:
        parts.append(document.encoding)
    parts += [f"in {wrapper}" for wrapper in reversed(document.layers)]
    return ", ".join(parts)


def _contents_line(result: InspectResult) -> str:
    """Return `inspect`'s line that counts what a file holds, as "5 tasks, 15 agents, 2 shells".

    A task is an order, such as move, given to some agents (units). A shell is a task whose agents
    were merged into another. The line also says if the structs have an older version's layout, and
    counts what was left undecoded: raw values, and trailer bytes after the last property.
    """
    parts = []
    if result.entities is not None:
        parts.append(plural(result.entities, "entity"))
    if result.tasks:
        parts.append(plural(result.tasks, "task"))
        parts.append(plural(result.agents, "agent"))
        parts.append(plural(result.shells, "shell"))
    else:
        parts.append("no task records" if parts else "No task records")
    if result.is_old is not None:
        parts.append("old layout (see `mbsnap migrate`)" if result.is_old else "current layout")
    if raw_values := result.snapshot.raw_values:
        parts.append(plural(raw_values, "raw value"))
    if trailer := result.snapshot.document.trailer:
        parts.append(plural(len(trailer), "trailer byte"))
    return ", ".join(parts)


def _share_lines(rows: Table, name_key: str, total_bytes: int, most: int) -> Iterator[Line]:
    """Yield `inspect`'s table of which parts of a file take up its `total_bytes`.

    Each row has a count, its bytes, and a name under `name_key`: "type" for a type of fragment (a
    component of an entity), or "member" for a struct member. Only the first `most` are shown.
    """
    noun = "Fragment" if name_key == "type" else "Member"
    yield Line()
    yield Line(f"{'Count':>9}  {'Bytes':>11}  Share  {noun}", "bold")
    for row in rows[:most]:
        numbers = f"{row['count']:>9,}  {row['bytes']:>11,}  {row['bytes'] / total_bytes:>5.0%}"
        yield Line(f"{numbers}  {row[name_key]}", may_wrap=False)
    if more := rows[most:]:
        yield Line(f"... {len(more):,} more; --format json lists all", "dim")


def _task_lines(result: InspectResult, width: int) -> Iterator[Line]:
    """Yield `inspect`'s table of a snapshot's tasks, `width` columns wide; nothing without tasks.

    A task is an order, such as move or chase, given to some units. If the screen has room, a tree
    follows that shows which tasks were merged into which.
    """
    tasks = result.task_table() if result.task_table else []
    if not tasks:
        return
    # A table of the entities' components is above, and has taken part of the screen.
    is_crowded = result.fragment_table is not None and len(tasks) > _MOST_TASKS // 2
    most = _MOST_TASKS_BESIDE_ENTITIES if is_crowded else _MOST_TASKS
    yield Line()
    yield from unwrapped(_task_table(tasks[:most], width))
    if more := tasks[most:]:
        text = f"... {len(more):,} more; --task ID shows one, --format json lists all"
        yield Line(text, may_wrap=False)
    if result.merge_tree and not is_crowded:
        yield from _merge_lines(result.merge_tree())


def _task_table(tasks: Table, width: int) -> list[str]:
    """Return the lines of `inspect`'s table of tasks, in ASCII and at most `width` columns wide.

    A task is an order, such as move or chase, given to some units. Each of `tasks` is a dict that
    sums up one, and becomes a row.
    """
    # Importing rich is slow, and most reports do without it.
    import rich.table
    from rich import box
    from rich.console import Console
    from rich.text import Text

    table = rich.table.Table(
        box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0)
    )
    for heading in _TASK_HEADINGS:
        table.add_column(
            heading,
            justify="right" if heading in _NUMBER_HEADINGS else "left",
            overflow="fold",
            no_wrap=heading != "Template",
        )
    for task in tasks:
        table.add_row(*map(Text, _task_cells(task)))
    output = StringIO()
    Console(file=output, width=width, color_system=None, legacy_windows=False).print(table)
    return [line.replace("─", "-").rstrip() for line in output.getvalue().splitlines()]


def _task_cells(task: dict[str, Any]) -> list[str]:
    """Return the texts of one row in `inspect`'s table of tasks, with "?" for a missing value.

    `task` sums up an order, such as move or chase, given to some agents (units). The texts are its
    id, its kind, its goal, its counts of agents and of failed ones, its role if tasks were merged,
    and the short name of its Blueprint class (`template`).
    """
    goal = f"UID {task['target']}" if task["type"] == "ChaseAttack" else task["goal_type"]
    has_template = task["template"] not in ("", "None")
    template = str(task["template"]).rpartition(".")[2] if has_template else ""
    role = task["role"] or ""
    cells = task["id"], task["type"], goal, task["agents"], task["failed"], role, template
    return ["?" if cell is None else visible(str(cell)) for cell in cells]


def _merge_lines(executors: Table) -> Iterator[Line]:
    """Yield `inspect`'s trees of which tasks were merged into which, or nothing if none were.

    A task is an order, such as move, given to some units. Each of the `executors` is a task that
    has taken over other tasks' units, and heads one tree.
    """
    if not executors:
        return
    yield Line()
    yield Line("Merge tree", "bold")
    for executor in executors[:_MOST_EXECUTORS]:
        yield from unwrapped(_tree(_merge_outline(executor, is_executor=True)))
    if more := executors[_MOST_EXECUTORS:]:
        yield Line(f"... {len(more):,} more; --format json lists all", "dim")


def _merge_outline(task: dict[str, Any], is_executor: bool) -> Outline:
    """Return a task and those merged into it, as a node of the tree that `inspect` prints.

    A task is an order, such as move, given to some agents (units). A shell is a task whose agents
    another has taken over, and `task["shells"]` lists those. `is_executor` is True for the top
    task, which runs them all.
    """
    agents = plural(task["agents"], "agent")
    name = f"shell {task['id']}: {agents}"
    if is_executor:
        name = f"executor {task['id']}: {agents} of its own"
    shells = task["shells"]
    children = [_merge_outline(shell, is_executor=False) for shell in shells[:_MOST_SHELLS]]
    if more := shells[_MOST_SHELLS:]:
        children.append(Outline(f"... {len(more):,} more"))
    return Outline(name, children=children)


def _outline_lines(result: InspectResult) -> Iterator[Line]:
    """Yield the snapshot's values as the trees that `inspect` prints, with names and types.

    `result` has the snapshot, and an outline of the values to show. If a tree only sums up some
    container, or some bytes went unread, hints say how to see more.
    """
    has_unopened_value = False
    for root in result.outline():
        yield Line()
        for text in _tree(root):
            has_unopened_value |= any(words in text for words in _UNOPENED)
            yield Line(text, may_wrap=False)
    hints = []
    if has_unopened_value:
        hints.append("--path PATH opens a value; `mbsnap convert` prints them all")
    if not result.snapshot.document.is_checked:
        hints.append("Long lists were not read to their ends; --format json checks every byte")
    if hints:
        yield Line()
        yield from (Line(hint, "dim") for hint in hints)


def _tree(node: Outline, lead: str = "", indent: str = "") -> Iterator[str]:
    """Yield a line for the node and each one below it, with guides in ASCII for any console.

    `node` has a name, perhaps a type and a value, and children. `lead` goes before the node's own
    line, and `indent` before those of all that is below it.

    `inspect` prints a snapshot's nested values this way, for example.
    """
    type_ = f": {node.type}" if node.type else ""
    value = f" = {node.value}" if node.value else ""
    yield f"{lead}{node.name}{type_}{value}"
    for child in node.children:
        if child is node.children[-1]:
            yield from _tree(child, lead=f"{indent}`- ", indent=f"{indent}   ")
        else:
            yield from _tree(child, lead=f"{indent}|- ", indent=f"{indent}|  ")

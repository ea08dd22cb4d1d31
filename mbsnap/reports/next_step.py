"""The end of a report on recordings: what to do next, with C++ or switches to paste."""

from collections.abc import Iterator

from mbsnap.reports.lines import Line, unwrapped
from mbsnap.results.base import Result
from mbsnap.results.next_step import NextStep
from mbsnap.results.timeline import TimelineResult
from mbsnap.wording import cpp_string


def step_to_paste(result: Result) -> NextStep | None:
    """Return what to do next after a command, for the user who ran it, or None if nothing is known.

    Its path is absolute, so that it works in a game that runs in another folder.
    """
    step = _step_of(result)
    return step and step._replace(expect=step.absolute_expect)


def step_to_share(result: Result) -> NextStep | None:
    """Return what to do next after a command, for a report that others may read, or None.

    Its path is as the user gave it, like all the report's paths, and so tells of no other folders.
    """
    step = _step_of(result)
    if step and step.expect != step.absolute_expect:
        remark = "Make that path absolute if the game runs in another folder than mbsnap did."
        return step._replace(remarks=[*step.remarks, remark])
    return step


def _step_of(result: Result) -> NextStep | None:
    """Return a timeline's next step, or else that of the first error in `result` that has one.

    An error that a baseline or a severity has excused is passed over.
    """
    if isinstance(result, TimelineResult):
        return result.next_step
    if not result.next_steps:
        return None
    for found in result.findings:
        step = result.next_steps.get((found.file, found.frame, found.path))
        if step and found.severity == "error":
            whose = [f"This is for {found.file}."] if len(result.files) > 1 else []
            return step._replace(remarks=[*whose, *step.remarks])
    return None


def next_step_lines(step: NextStep) -> Iterator[Line]:
    """Yield the last lines of the text report: what to do, the options for it, and any remarks."""
    yield Line()
    yield Line(f"Next: {step.message}", "bold")
    yield from unwrapped(lines_to_paste(step), indent=2)
    yield from map(Line, step.remarks)


def lines_to_paste(step: NextStep) -> list[str]:
    """Return the lines that set a step's options in the game that made the recording, if any."""
    return switches(step) if step.is_for_plugin else cpp_lines(step)


def switches(step: NextStep) -> list[str]:
    """Return the switches by which the Unreal plugin takes a step's options, which may be none."""
    options = {"Expect": step.expect, "Trap": step.trap}
    return [f'-Mbsnap{name}="{text}"' for name, text in options.items() if text]


def cpp_lines(step: NextStep) -> list[str]:
    """Return the C++ statements that set the recorder's options for a step, which may be none."""
    options = {"Expect": step.expect, "Trap": step.trap}
    return [f"Options.{name} = {cpp_string(text)};" for name, text in options.items() if text]

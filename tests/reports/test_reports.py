import os
import re
import subprocess

import pytest
from junitparser import Error, Failure, JUnitXml
from markdown_it import MarkdownIt

from tests.support import COMMAND, FIXTURES, environment, run, write

HOSTILE = "[red]x[/Game/A] \x1b[2J <b>&|*\n::error::pwned ##[error] %0A \0 \ud800"
COMMANDS = [
    "inspect old.json",
    "validate invalid",
    "diff client.json server.json",
    "migrate old.json --check",
    "timeline timeline/client timeline/server",
    "reconnect reconnect/before.json reconnect/after-faulty.json",
    "validate absent.json",
]


@pytest.fixture
def hostile(tmp_path):
    files = write(tmp_path / "a,b%.json", {HOSTILE: HOSTILE}), write(tmp_path / "s", {HOSTILE: ""})
    return lambda *flags: run("diff", *(file.name for file in files), *flags, cwd=tmp_path)


@pytest.mark.parametrize("command", COMMANDS)
def test_every_format_serves_every_command(command, tmp_path):
    names = ["text", "junit", "github", "markdown", "html"]
    flags = [f"--report={name}={tmp_path / name}" for name in names]
    result = run(*command.split(), "--format", "json", *flags, cwd=FIXTURES)
    assert result.report["command"] == command.split()[0]
    for name in names:
        assert result.findings[0]["rule"] in (tmp_path / name).read_text("utf-8")
    assert run(*command.split(), "--format", "json", cwd=FIXTURES).data == result.data


@pytest.mark.parametrize(("level", "failures"), [("error", 1), ("warning", 2)])
def test_junit_reads_back(level, failures):
    files = "server.json", "old.json", "invalid/schema.json", "absent.json"
    [suite] = JUnitXml.fromstring(
        run("validate", *files, "--format", "junit", "--fail-on", level, cwd=FIXTURES).data
    )
    assert (suite.tests, suite.failures, suite.errors) == (4, failures, 1)
    outcomes = {case.name: [type(outcome) for outcome in case.result] for case in suite}
    assert [outcomes[name] for name in files] == [
        [],
        [Failure] * (failures - 1),
        [Failure],
        [Error],
    ]


def test_snapshot_text_stays_text_in_a_pipe(hostile):
    text = hostile().out
    assert "[red]x[/Game/A]" in text
    assert not re.search(r"[\x00\x1b]|^\s*::|##\[", text, re.MULTILINE)


def test_snapshot_text_stays_text_in_junit(hostile):
    [[case]] = JUnitXml.fromstring(hostile("--format", "junit").data)
    assert "<b>&|*" in case.result[0].message


def test_github_annotations_are_escaped(hostile):
    [annotation] = [
        line for line in hostile("--format", "github").out.splitlines() if line.startswith("::")
    ]
    assert annotation.startswith("::error file=a%2Cb%25.json,title=changed::")
    assert "%250A" in annotation and "##[" not in annotation


def test_snapshot_text_stays_text_in_markdown(hostile):
    page = MarkdownIt("commonmark").enable("table").render(hostile("--format", "markdown").out)
    assert (page.count("<td>"), page.count("[red]x[/Game/A]"), page.count("&lt;b&gt;&amp;|*")) == (
        5,
        2,
        2,
    )


def on_a_terminal(*arguments, **env):
    import pty

    screen, terminal = pty.openpty()
    variables = {
        key: value
        for key, value in environment(TERM="xterm", COLUMNS="80").items()
        if key != "NO_COLOR"
    }
    process = subprocess.Popen(
        [*COMMAND, *arguments], stdout=terminal, stderr=terminal, cwd=FIXTURES, env=variables | env
    )
    os.close(terminal)
    shown = b""
    try:
        while piece := os.read(screen, 65536):
            shown += piece
    except OSError:  # Linux's way of saying that the other end has closed
        pass
    os.close(screen)
    process.wait()
    return shown.decode()


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_a_terminal_gets_colour_and_progress(tmp_path):
    red = re.compile(r"\x1b\[(?:1;)?31m")
    coloured = on_a_terminal("validate", "invalid")
    assert red.search(coloured) and "Working" in coloured
    assert not red.search(on_a_terminal("validate", "invalid", NO_COLOR="1"))
    shown = on_a_terminal("inspect", write(tmp_path / "t", {"a": HOSTILE}))
    assert "[red]x[/Game/A]" in shown and "\x1b[2J" not in shown
    assert run("validate", FIXTURES / "invalid").err == ""


def test_version_and_completion():
    assert re.fullmatch(r"mbsnap \d+\.\d+\.\d+\n", run("--version").out)
    request = {
        "_MBSNAP_COMPLETE": "complete_bash",
        "COMP_WORDS": "mbsnap diff --tol",
        "COMP_CWORD": "2",
    }
    assert run(env=request).out.split() == ["--tolerance"]

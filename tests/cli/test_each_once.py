"""An option is given once, an error is printed once, and help offers only what applies."""

import re
import subprocess

import pytest

from mbsnap.cli import COMMANDS
from synthetic.battle import task
from tests.support import COMMAND, check, environment, refused, run, write

EVERY_COMMAND = [name for name in COMMANDS if name != "schema"] + ["schema generate", "schema diff"]
REASON = "the file is empty"


def test_a_second_task_array_is_not_dropped(tmp_path):
    file = write(tmp_path / "in.json", {"Move": [task(7)], "Chase": [task(7), task(7)]})
    refused(run("validate", file, "--tasks", "Chase", "--tasks=Move"), "--tasks", "once")
    assert check("validate", file, "--tasks", "Chase").rules == ["duplicate-task"]


@pytest.mark.parametrize("command", EVERY_COMMAND)
def test_every_option_with_one_value_refuses_a_second(command):
    entries = re.split(r"\n  (?=-)", run(*command.split(), "--help").out)[1:]
    with_values = (re.match(r"(?:-\w, )?(--[\w-]+) [^ \n]", entry) for entry in entries)
    options = [found[1] for found in with_values if found and "Repeatable" not in found.string]
    assert "--config" in options
    for option in options:
        refused(run(*command.split(), option, "1", option, "2"), option, "takes one value")


def test_a_short_name_is_the_same_option(tmp_path):
    file = write(tmp_path / "in.json", {"A": 1})
    refused(run("convert", file, "-o", "a", "--output", "b", cwd=tmp_path), "takes one value")


def test_switches_and_lists_may_repeat(tmp_path):
    files = [write(tmp_path / f"{n}.json", {"A": n, "B": n}) for n in (1, 2)]
    flags = "--no-config", "--no-config", "--ignore", "A", "--ignore", "B"
    assert run("diff", *files, *flags).code == 0


def test_position_is_offered_only_with_a_map():
    offering = {name for name in EVERY_COMMAND if "--position" in run(*name.split(), "-h").out}
    assert offering == {"inspect", "validate", "diff", "timeline", "triage", "reconnect"}


@pytest.mark.parametrize("command", ["inspect bad", "validate good bad", "diff good bad"])
def test_a_pipe_gets_the_reason_once(command, tmp_path):
    write(tmp_path / "bad", b"")
    write(tmp_path / "good", [task(1)])
    result = run(*command.split(), cwd=tmp_path)
    assert (result.code, result.err.count(REASON), result.out.count(REASON)) == (2, 1, 0)
    assert "bad" in result.out


def test_a_saved_report_has_the_reason_and_a_log_has_it_once(tmp_path):
    words = [*COMMAND, "validate", write(tmp_path / "bad", b"")]
    for errors in (subprocess.DEVNULL, subprocess.STDOUT):
        with open(tmp_path / "log", "wb") as log:
            subprocess.run(words, stdout=log, stderr=errors, env=environment())
        assert (tmp_path / "log").read_text().count(REASON) == 1

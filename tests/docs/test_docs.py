"""The manual's examples run, its links and options exist, and it names every rule."""

import re
import shlex
import shutil
import subprocess
import sys

import duckdb
import pytest

from mbsnap.cli import COMMANDS
from mbsnap.findings import RULES
from synthetic import encode
from synthetic.upgrade import release
from tests.support import FIXTURES, ROOT, check, environment, run

README = (ROOT / "README.md").read_text("utf-8")
PAGES = {path: path.read_text("utf-8") for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
MANUAL = "\n".join(PAGES.values())
BY_NAME = {path.name: text for path, text in PAGES.items()}
FOLDERS = {"README.md": ".", "upgrading.md": "fixtures/upgrade", "python.md": "fixtures/hunt"}
EVERY_COMMAND = [*COMMANDS[:-1], "schema generate", "schema diff"]


def shows(output, shown):
    """A line of three dots stands for any lines."""
    parts = re.split(r"(?m)^\.\.\.\n", shown)
    # The path for `Expect` is absolute, and has its backslashes doubled.
    output = re.sub(r'(?<=Expect = ").*fixtures', "/src/mbsnap/fixtures", output)
    output = output.replace("\\\\", "\\")
    return re.fullmatch(r"(?:.*\n)*".join(map(re.escape, parts)), output.replace("\\", "/"))


@pytest.fixture
def checkout(tmp_path):
    shutil.copytree(FIXTURES, tmp_path / "fixtures")
    return tmp_path


def follow_page(name, checkout):
    """Runs its commands in order, and writes each config or named file where it stands."""
    page, folder = BY_NAME[name], checkout / FOLDERS.get(name, "fixtures")
    blocks = re.findall(r"(?:Save it as `(\S+)`:\n\n)?```(\w+)\n(.*?)```", page, re.DOTALL)
    for file, kind, text in blocks:
        if file or kind == "toml":
            (folder / (file or "mbsnap.toml")).write_text(text)
        for line, shown in re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", text):
            command, target = re.fullmatch(r"(.*?)(?: > (\S+))?", line).groups()
            program, *arguments = shlex.split(command)
            result = run(*arguments, cwd=folder)
            assert program == "mbsnap" and result.code < 2, result
            if target:
                (folder / target).write_bytes(result.data)
            else:
                assert shows(result.out, shown), result.out
            if "--write" in arguments and "```toml" in page:
                assert f"```toml\n{(folder / 'mbsnap.toml').read_text()}```" in page
    return folder


@pytest.mark.parametrize("name", sorted(name for name in BY_NAME if "```console" in BY_NAME[name]))
def test_the_examples_give_what_they_show(name, checkout):
    follow_page(name, checkout)


def test_the_upgrade(checkout):
    folder = follow_page("upgrading.md", checkout)
    assert (folder / "new.bin").read_bytes() == encode.modern(release(3, is_new=True))


def test_the_queries_and_checks(checkout):
    folder = follow_page("queries.md", checkout)
    for file in (folder / "checks").iterdir():
        expected = [] if file.stem == "healthy" else [file.stem]
        assert check("validate", file, cwd=folder).rules == expected
    [sql] = re.findall(r"```sql\n(.*?)```", MANUAL, re.DOTALL)
    rows = duckdb.sql(sql.replace("'health", f"'{folder.as_posix()}/health")).fetchall()
    assert [frame for frame, _ in rows] == list(range(9, 15))


def test_the_python_example(checkout):
    [code] = re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)
    folder = follow_page("python.md", checkout)
    subprocess.run([sys.executable, "-c", code], cwd=folder, env=environment(), check=True)
    assert "<failure" in (folder / "desync.xml").read_text()


def test_ci_runs_the_readmes_test_command():
    assert (
        re.search(r"^\.venv.* pytest.*$", README, re.MULTILINE)[0] in (ROOT / ".ci/run").read_text()
    )


def test_the_readme_shows_the_snapshot_that_its_commands_read():
    [shown] = re.findall(r"```json\n(.*?)```", README, re.DOTALL)
    assert shown == (FIXTURES / "small/server.json").read_text()


def test_every_rule_is_documented():
    assert [rule for rule in RULES if f"`{rule}`" not in MANUAL] == []


@pytest.mark.parametrize("command", EVERY_COMMAND)
def test_every_command_is_in_the_manual_and_has_examples_in_its_help(command):
    assert re.search(rf"(`|mbsnap ){command}\b", MANUAL)
    assert run(*command.split(), "--help").out.count(f"mbsnap {command}") > 1


def flags_in(text):
    return set(re.findall(r"(?<![\w-])--[a-z][a-z-]*[a-z]", text))


def test_every_option_in_the_manual_exists():
    helps = {one: flags_in(run(*one.split(), "--help").out) for one in ["", *EVERY_COMMAND]}
    of_other_programs = {"--args", "--first-seed", "--no-textconv", "--runs", "--seeds"}
    assert flags_in(MANUAL) - of_other_programs - set().union(*helps.values()) == set()
    lines = re.findall(rf"mbsnap ({'|'.join(EVERY_COMMAND)}) ([^`\n]*)", MANUAL.replace("\\\n", ""))
    assert [(command, rest) for command, rest in lines if flags_in(rest) - helps[command]] == []


def anchors_in(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"(?m)^#+ (.*)", re.sub(r"(?s)```.*?```", "", page))
    return {re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings}


def test_links_lead_somewhere():
    for path, text in PAGES.items():
        for link in re.findall(r"\]\((?!https:)([^)]+)", text):
            file, _, anchor = link.partition("#")
            target = path.parent / file if file else path
            assert target.exists(), f"{path.name}: {link}"
            assert not anchor or anchor in anchors_in(target.read_text("utf-8")), (path.name, link)


def test_the_readme_links_to_every_page():
    assert [name for name in BY_NAME if f"(docs/{name})" not in README] == ["README.md"]


def test_help_groups_the_commands_and_cuts_off_no_summary():
    text = run("--help", env={"COLUMNS": "60"}).out.partition("Look at a snapshot:")[2]
    assert "Find a desync:" in text and "..." not in text
    assert "..." not in run("schema", "--help").out.partition("Commands:")[2]
    assert set(re.findall(r"^  ([a-z]+)  ", text, re.MULTILINE)) == set(COMMANDS)

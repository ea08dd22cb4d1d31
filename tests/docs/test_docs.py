"""The manual's examples run, and it names every rule and option."""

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


def shows(output, shown):
    return output.startswith(shown[:-4]) if shown.endswith("...\n") else output == shown


@pytest.fixture
def checkout(tmp_path):
    shutil.copytree(FIXTURES, tmp_path / "fixtures")
    return tmp_path


@pytest.mark.parametrize(
    ("command", "shown"), re.findall(r"```console\n\$ mbsnap (.*?)\n(.*?)```", README, re.DOTALL)
)
def test_readme_examples(command, shown, checkout):
    assert shows(run(*shlex.split(command), cwd=checkout).out, shown)


def test_the_hunt(checkout):
    page, folder = PAGES[ROOT / "docs/hunting.md"], checkout / "fixtures"
    for command, shown in re.findall(r"```console\n\$ mbsnap (.*?)\n(.*?)```", page, re.DOTALL):
        result = run(*shlex.split(command.removesuffix(" > mbsnap.toml")), cwd=folder)
        if command.endswith("> mbsnap.toml"):
            assert f"```toml\n{result.out}```" in page
            (folder / "mbsnap.toml").write_text(result.out)
        else:
            assert result.code < 2 and shows(result.out.replace("\\", "/"), shown)


def follow_page(name, folder):
    """Runs its commands in order, and writes each config where it stands."""
    blocks = re.findall(r"```(console|toml)\n(.*?)```", PAGES[ROOT / "docs" / name], re.DOTALL)
    for kind, text in blocks:
        if kind == "toml":
            (folder / "mbsnap.toml").write_text(text)
        for command, shown in re.findall(
            r"^\$ mbsnap (.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE
        ):
            result = run(*shlex.split(command), cwd=folder)
            assert result.code < 2 and shows(result.out.replace("\\", "/"), shown), result


def test_the_upgrade(checkout):
    follow_page("upgrading.md", folder := checkout / "fixtures/upgrade")
    assert (folder / "new.bin").read_bytes() == encode.modern(release(3, is_new=True))


def test_the_triage(checkout):
    follow_page("triage.md", checkout / "fixtures")


def test_the_queries_and_checks(checkout):
    follow_page("queries.md", folder := checkout / "fixtures")
    for file in (folder / "checks").iterdir():
        expected = [] if file.stem == "healthy" else [file.stem]
        assert check("validate", file, cwd=folder).rules == expected
    [sql] = re.findall(r"```sql\n(.*?)```", MANUAL, re.DOTALL)
    rows = duckdb.sql(sql.replace("'health", f"'{folder.as_posix()}/health")).fetchall()
    assert [frame for frame, _ in rows] == list(range(9, 15))


def test_the_python_example(checkout):
    [code] = re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)
    [command] = re.findall(r"\$ mbsnap (.*) > mbsnap.toml", PAGES[ROOT / "docs/python.md"])
    folder = checkout / "fixtures/hunt"
    (folder / "mbsnap.toml").write_bytes(run(*command.split(), cwd=folder).data)
    subprocess.run([sys.executable, "-c", code], cwd=folder, env=environment(), check=True)
    assert "<failure" in (folder / "desync.xml").read_text()


def test_ci_runs_the_readmes_test_command():
    assert (
        re.search(r"^\.venv.* pytest.*$", README, re.MULTILINE)[0] in (ROOT / ".ci/run").read_text()
    )


def test_every_rule_is_documented():
    assert [rule for rule in RULES if f"`{rule}`" not in MANUAL] == []


@pytest.mark.parametrize("command", [*COMMANDS[:-1], "schema generate", "schema diff"])
def test_every_option_is_documented(command):
    help_text = run(*command.split(), "--help").out
    assert f"mbsnap {command}" in MANUAL and help_text.count(f"mbsnap {command}") > 1
    assert [
        flag for flag in re.findall(r"--[a-z][a-z-]+[a-z]\b(?!-)", help_text) if flag not in MANUAL
    ] == []


def test_links_lead_somewhere():
    for path, text in PAGES.items():
        for target in re.findall(r"\]\(([^)#]+)", text):
            assert target.startswith("https:") or (path.parent / target).exists(), (
                f"{path.name}: {target}"
            )


def test_help_groups_the_commands_and_cuts_off_no_summary():
    text = run("--help", env={"COLUMNS": "60"}).out.partition("Look at a snapshot:")[2]
    assert "Find a desync:" in text and "..." not in text
    assert "..." not in run("schema", "--help").out.partition("Commands:")[2]
    assert set(re.findall(r"^  ([a-z]+)  ", text, re.MULTILINE)) == set(COMMANDS)

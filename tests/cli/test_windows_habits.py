"""Globs that no shell expands, backslashes, letter case, code pages, locked and read-only files."""

import os
import stat
import subprocess

import pytest

from synthetic.battle import task, without
from tests.support import COMMAND, check, environment, refused, run, write

windows = pytest.mark.skipif(os.name != "nt", reason="only Windows refuses to replace such a file")


@pytest.fixture
def dumps(tmp_path):
    for folder, value in (("peer1", 1), ("peer2", 2), ("world", 1)):
        write(tmp_path / "dumps" / folder / "7.json", [task(1, TemplateKey=str(value))])
    write(tmp_path / "any.schema.json", {"properties": {"Gold": {"type": "integer"}}})
    write(tmp_path / "purse", {"Gold": "none"})
    return tmp_path


@pytest.mark.parametrize(
    ("globbed", "spelled"),
    [
        ("timeline dumps/p* dumps/w*", "timeline dumps/peer1 dumps/peer2 dumps/world"),
        ("timeline dumps/*", "timeline dumps/peer1 dumps/peer2 dumps/world"),
        ("timeline dumps/* dumps/world", "timeline dumps/peer1 dumps/peer2 dumps/world"),
        ("diff dumps/*2 dumps/w*", "diff dumps/peer2 dumps/world"),
        ("diff dumps/peer?", "diff dumps/peer1 dumps/peer2"),
        ("diff dumps/p*/7.json", "diff dumps/peer1/7.json dumps/peer2/7.json"),
        ("inspect dumps/w*/*", "inspect dumps/world/7.json"),
        ("convert dumps/w*/*", "convert dumps/world/7.json"),
        ("reconnect dumps/*1/* dumps/*2/*", "reconnect dumps/peer1/7.json dumps/peer2/7.json"),
        ("validate purse --schema *.json", "validate purse --schema any.schema.json"),
    ],
)
def test_a_glob_means_what_a_shell_makes_of_it(globbed, spelled, dumps):
    ours, theirs = (
        run(*line.replace("/", os.sep).split(), cwd=dumps) for line in (globbed, spelled)
    )
    assert (ours.code, ours.out) == (theirs.code, theirs.out)
    assert ours.code < 2


def test_a_glob_for_one_file_must_match_one(dumps):
    refused(run("inspect", "dumps/*/7.json", cwd=dumps), "peer1", "peer2", "name one file")


@pytest.mark.parametrize("glob", [r"Saves\Tmp", r".\Saves\Tmp", r"Game\Saves\Tmp", "S*/Tmp/"])
def test_an_exclude_holds_from_inside_its_first_steps(glob, tmp_path):
    write(tmp_path / "mbsnap.toml", f"exclude = ['{glob}']")
    saves = tmp_path / "Game/Saves"
    for name in ("a.json", "Tmp/b.json", "Kept/Tmp/c.json"):
        write(saves / name, [task(1)])
    assert check("validate", ".", cwd=saves).summary["files_checked"] == 2


@pytest.mark.parametrize(
    "line", [r'schema = "data\types.json"', r'schema = "data\game.json"', r'exclude = ["a\b"]']
)
def test_a_backslash_in_double_quotes_gets_advice(line, tmp_path):
    write(tmp_path / "mbsnap.toml", line)
    refused(run("validate", ".", cwd=tmp_path), "mbsnap.toml", "use / or single quotes")


def test_a_backslash_in_single_quotes_works_on_every_system(dumps):
    write(dumps / "mbsnap.toml", r"schema = '.\any.schema.json'")
    assert check("validate", "purse", cwd=dumps).places == [("schema", "Gold")]


def test_folders_pair_in_any_letter_case(tmp_path):
    for name in ("c/Map/Tick.json", "s/map/tick.json", "c/Last.json", "s/LAST.txt"):
        write(tmp_path / name, {"A": name[0]})
    assert check("diff", "c", "s", cwd=tmp_path).rules == ["changed", "changed"]


def test_letter_case_counts_where_a_folder_has_both(tmp_path):
    for name in ("c/Tick", "c/TICK", "s/tick", "c/same", "s/same"):
        write(tmp_path / name, {})
    if len(os.listdir(tmp_path / "c")) < 3:
        pytest.skip("this file system ignores letter case")
    rules = check("diff", "c", "s", cwd=tmp_path).rules
    assert rules == ["only-on-client", "only-on-client", "only-on-server"]


@pytest.mark.parametrize(("name", "encoding"), [("Épée", "cp1252"), ("Épée 剑", "utf-8")])
def test_piped_text_keeps_its_letters(name, encoding, tmp_path):
    command = [*COMMAND, "validate", name]
    variables = environment(PYTHONIOENCODING="cp1252")
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, env=variables)
    assert name.encode(encoding) in done.stdout and name.encode(encoding) in done.stderr


@windows
def test_an_open_file_is_left_with_a_hint_and_no_backup(tmp_path):
    save = write(tmp_path / "save", without([task(1)]))
    with save.open():
        refused(run("migrate", save, "--in-place", "--backup"), "nothing was changed", "close it")
    assert os.listdir(tmp_path) == ["save"]


@windows
def test_a_read_only_file_is_left_with_a_hint_and_no_backup(tmp_path):
    save = write(tmp_path / "save", without([task(1)]))
    save.chmod(stat.S_IREAD)
    refused(run("migrate", save, "--in-place", "--backup"), "read-only")
    assert os.listdir(tmp_path) == ["save"]


def test_the_output_of_a_read_only_file_is_writable(tmp_path):
    save = write(tmp_path / "save", without([task(1)]))
    save.chmod(stat.S_IREAD)
    assert run("migrate", save, "-o", tmp_path / "out").code == 0
    assert (tmp_path / "out").stat().st_mode & stat.S_IWRITE


def test_the_null_device_is_no_terminal(dumps):
    def silenced(*arguments):
        with open(os.devnull, "wb") as null:
            streams = {"stdout": null, "stderr": subprocess.PIPE}
            return subprocess.run([*COMMAND, *arguments], cwd=dumps, env=environment(), **streams)

    assert silenced("convert", "purse", "--to", "msgpack").returncode == 0
    assert b"no such file" in silenced("validate", "absent").stderr
    assert run("convert", "purse", "-o", os.devnull, cwd=dumps).code == 0

"""calibrate --write adds to a config, and keeps all that the user has put there."""

import tomllib

import pytest

from tests.support import refused, run, write

GIVEN = """# Ours. Ask before you change it.
line_pattern = 'T(?P<frame>\\d+) (?P<checksum>\\w+)'  # the game's log
{ignore}

[severity]  # strict
reordered = "error"

[ignore_bits]
"Units[*].Flags" = 0x100  # the selection
"""


def calibrate(folder, *flags, cwd=None):
    for peer, blend, flags_ in (("c", 0.5, 0x23), ("s", 0.25, 0x03)):
        write(folder / peer, {"Units": [{"UniqueID": 1, "Blend": blend, "Flags": flags_}]})
    return run("calibrate", folder / "c", folder / "s", "--write", *flags, cwd=cwd or folder)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "ignore",
    [
        'ignore = "Camera"  # the view',
        'ignore = ["Camera"]  # the view',
        'ignore = [\n  "Camera",  # the view\n]',
        'ignore = [\n  "Camera"  # the view\n]',
    ],
)
def test_settings_and_comments_stay(ignore, newline, encoding, tmp_path):
    text = GIVEN.format(ignore=ignore)
    file = write(tmp_path / "mbsnap.toml", text.replace("\n", newline).encode(encoding))
    assert calibrate(tmp_path).code == 0
    after = (written := file.read_bytes()).decode(encoding)
    assert tomllib.loads(after) == tomllib.loads(text) | {
        "ignore": ["Camera", "Units[*].Blend"],
        "ignore_bits": {"Units[*].Flags": 0x120},
    }
    for comment in ("Ours.", "the game's log", "the view", "strict", "the selection"):
        assert f"# {comment}" in after
    assert after.count(newline) == after.count("\n")
    assert calibrate(tmp_path).out.startswith("Nothing to add") and file.read_bytes() == written


def test_it_goes_to_the_config_that_is_in_use(tmp_path):
    write(tmp_path / "Tools/game.json", {"type": "object"})
    file = write(tmp_path / "mbsnap.toml", 'schema = "Tools/game.json"')
    assert calibrate(tmp_path, cwd=tmp_path / "Tools").code == 0
    assert tomllib.loads(file.read_text())["schema"] == "Tools/game.json"
    assert "Blend" in file.read_text() and not (tmp_path / "Tools/mbsnap.toml").exists()

    assert calibrate(tmp_path, "--config", "new.toml", "--tolerance", "0.5").code == 0
    assert tomllib.loads((tmp_path / "new.toml").read_text())["tolerance"] == {"**": 0.5}
    refused(calibrate(tmp_path, "--no-config"), "--write")


@pytest.mark.parametrize("flags", [("--tolerance", "1e-6"), ("--key", "Units=Flags")])
def test_no_flag_replaces_a_setting(flags, tmp_path):
    text = 'tolerance = { "**.Timer" = 1e-3 }\nkeys = { Units = "UniqueID" }\n'
    file = write(tmp_path / "mbsnap.toml", text)
    refused(calibrate(tmp_path, *flags), "mbsnap.toml", "would replace")
    assert file.read_text() == text


def test_a_desync_leaves_the_config_alone(tmp_path):
    file = write(tmp_path / "mbsnap.toml", "# ours\n")
    files = write(tmp_path / "c", {"Seed": 1}), write(tmp_path / "s", {"Seed": 2})
    assert run("calibrate", *files, "--write", cwd=tmp_path).code == 1
    assert file.read_text() == "# ours\n"


def test_a_member_that_parts_for_good_across_checkpoints_is_a_comment_once(tmp_path):
    for peer in "cs":
        for frame in range(1, 5):
            for order, stage in enumerate(("Move", "Fight")):
                state = {"Hp": float(peer == "c" and frame > 2)}
                write(tmp_path / peer / f"{frame}_{order}_{stage}.json", state)
    assert [run("calibrate", "c", "s", "--write", cwd=tmp_path).code for _ in "12"] == [1, 1]
    text = (tmp_path / "mbsnap.toml").read_text()
    assert (tomllib.loads(text), text.count('# "Hp",')) == ({"ignore": []}, 1)

"""A project's own checks, which validate runs on each file."""

import pytest

from synthetic.battle import agent, skirmish, task
from synthetic.world import HEADER, fragment
from tests.support import FIXTURES, refused, run, schema_of, write
from tests.support.entities import entity, of
from tests.support.queries import checked

HURT = of(entity(1, 1, hp=-3), entity(2, 2), entity(None, 3))


def test_a_check_alone_validates_a_file_with_no_tasks(tmp_path):
    result = checked(
        tmp_path, "from Vitals where Hp < 0", HURT, more='message = "{uniqueid} has {Hp}"'
    )
    [found] = result.findings
    assert (result.code, found["rule"], found["message"]) == (1, "own-rule", "1 has -3")
    assert found["path"] == "Entities[UniqueID=1].Fragments[_structType=Vitals]"
    assert checked(tmp_path, "from Vitals where Hp < -5", HURT).code == 0
    assert (
        checked(
            tmp_path, "from Vitals where Hp < 0", HURT, more='[severity]\nown-rule = "note"'
        ).code
        == 0
    )


def test_checks_with_a_baseline_and_every_report(tmp_path):
    sql = "from Vitals where Hp < 0"
    baseline = "--baseline", write(tmp_path / "known", checked(tmp_path, sql, HURT).data)
    assert checked(tmp_path, sql, HURT, *baseline).code == 0
    worse = of(entity(1, 1, hp=-3), entity(2, 2, hp=-1))
    assert len(checked(tmp_path, sql, worse, *baseline).findings) == 1
    for name in ("text", "junit", "github", "markdown", "html"):
        assert "own-rule" in run("validate", "w", "--format", name, cwd=tmp_path).out


def test_an_entity_with_no_id_does_not_blind_not_in(tmp_path):
    sql = "from agents where UniqueID not in (select UniqueID from Entities)"
    assert checked(tmp_path, sql, HURT | {"Tasks": [task(1, [agent(2), agent(9)])]}).rules == [
        "own-rule"
    ]


@pytest.mark.parametrize(
    ("sql", "more", "words"),
    [
        ("from Vital", "", "did you mean Vitals?"),
        ("from Shields", "", "--schema"),
        ("from Vitals where Hpp < 0", "", '"Hp"'),
        ("from Vitals where Hp not in (select Hp from Tracing)", "", "Tracing has no column Hp"),
        ("from Vitals where false", 'message = "{Hq}"', "{Hq}"),
        ("selec", "", "invalid SQL"),
        ("from agents", "", "nothing to check"),
    ],
)
def test_a_check_never_passes_by_accident(sql, more, words, tmp_path):
    refused(checked(tmp_path, sql, HURT, more=more), words)


def test_a_declared_table_that_the_file_lacks_is_empty(tmp_path):
    flags = schema_of(tmp_path, HEADER, "--root", "FWorld")
    payload = {
        "Tick": 1,
        "Entities": [
            {
                "UniqueID": 1,
                "Handle": {"Index": 1, "Serial": 1},
                "Fragments": [fragment("Team", index=0)],
            }
        ],
    }
    assert (
        checked(tmp_path, "select UniqueID from Health where Current < 0", payload, *flags).findings
        == []
    )
    sql = "from agents where UniqueID not in (select UniqueID from Entities)"
    assert (
        checked(tmp_path, sql, skirmish() | {"Entities": []}, *flags).rules.count("own-rule") == 15
    )


@pytest.mark.parametrize(
    "config",
    ['[[check]]\nid = "a"', '[[check]]\nid = "changed"\nsql = "from root"', '[check]\nid = "a"'],
)
def test_a_wrong_check(config, tmp_path):
    write(tmp_path / "mbsnap.toml", config)
    refused(run("validate", FIXTURES / "server.json", cwd=tmp_path), "mbsnap.toml", "check")


def test_a_check_on_whole_rows_sees_their_lists(tmp_path):
    result = checked(
        tmp_path, "from A where len(columns('Sta.*')) > 1", {"A": [{"Stacks": [1, 2]}]}
    )
    assert result.rules == ["own-rule"]

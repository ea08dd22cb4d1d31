import codecs

import pytest

from mbsnap.errors import MbsnapError
from mbsnap.schema.redirects import Redirects, redirect_line
from tests.support import refused, run, write


@pytest.fixture
def load(tmp_path):
    def from_lines(*lines):
        path = tmp_path / "DefaultEngine.ini"
        path.write_text("\n".join(["[CoreRedirects]", *lines]), encoding="utf-8")
        return Redirects.load([str(path)])

    return from_lines


def rename(kind, old, new, extra=""):
    return f'+{kind}Redirects=(OldName="{old}",NewName="{new}"{extra})'


@pytest.mark.parametrize(
    ("mark", "encoding"),
    [
        (b"", "utf-8"),
        (codecs.BOM_UTF8, "utf-8"),
        (codecs.BOM_UTF16_LE, "utf-16-le"),
        (codecs.BOM_UTF16_BE, "utf-16-be"),
        (b"", "utf-16-le"),
        (b"", "gbk"),
    ],
)
def test_files_as_people_save_them(tmp_path, mark, encoding):
    lines = [
        "[CoreRedirects] ",
        "; 重命名",
        ';+PropertyRedirects=(OldName="Hidden",NewName="X")',
        ' +PropertyRedirects = ( OldName = "Task.Timer " , NewName=Stuck, ) ; since (2.0)',
        '+PropertyRedirects=(OldName="Task.Timer",NewName="Stuck")',
        '+PropertyRedirects=(OldName="Task.Long",\\',
        '    NewName="Longer")',
        '+FunctionRedirects=(OldName="Task.Run",NewName="Go")',
        '+ClassRedirects=(OldName="Gone",Removed=true)',
        "[/Script/Engine.Engine]",
        '+PropertyRedirects=(OldName="Elsewhere",NewName="X")',
    ]
    path = tmp_path / "a.ini"
    path.write_bytes(mark + "\r\n".join(lines).encode(encoding))
    redirects = Redirects.load([str(path)])
    names = ("Timer", "Long", "Hidden", "Run", "Elsewhere")
    assert [redirects.member(["FTask"], n) for n in names] == ["Stuck", "Longer", None, None, None]


def test_no_redirects_is_false(load):
    assert not Redirects.load([])
    assert not load()
    assert load(rename("Property", "A", "B"))


def test_owners_limit_a_property_redirect(load):
    redirects = load(
        rename("Property", "Goal", "General"),
        rename("Property", "Base:Goal", "OfBase"),
        rename("Property", "/Script/Game.Task.Goal", "/Script/Game.Task.OfTask"),
    )
    assert redirects.member(["FTask", "FBase"], "goal") == "OfTask"
    assert redirects.member(["FOther", "FBase"], "GOAL") == "OfBase"
    assert redirects.member(["FOther"], "Goal") == "General"
    assert redirects.member([], "Goal") == "General"


def test_chains_cross_files_and_struct_renames(tmp_path):
    first, second = tmp_path / "1.ini", tmp_path / "2.ini"
    first.write_text("[CoreRedirects]\n" + rename("Property", "OldTask.A", "B"))
    second.write_text(
        "\n".join(
            [
                "[CoreRedirects]",
                rename("Struct", "/Script/Game.OldTask", "/Script/Game.Task"),
                rename("Property", "Task.B", "C"),
            ]
        )
    )
    assert Redirects.load([str(first), str(second)]).member(["FTask"], "A") == "C"


def test_a_move_that_keeps_the_name_is_no_rename(load):
    assert load(rename("Property", "Task.A", "Base.A")).member(["FTask"], "A") is None


def test_type_paths_keep_their_form(load):
    redirects = load(
        rename("Struct", "/Script/Game.OldTask", "/Script/Core.Task"),
        rename("Class", "OldSave", "Save"),
        rename("Struct", "Mob", "MobAgent", ",MatchSubstring=true"),
        rename("Package", "/Script/Legacy", "/Script/Modern"),
    )
    assert redirects.type_path("/Script/Game.OldTask") == "/Script/Core.Task"
    assert redirects.type_path("oldtask", "struct") == "Task"
    assert redirects.type_path("/Script/Other.OldTask") is None
    assert redirects.type_path("OldTask", "class") is None
    assert redirects.type_path("/Script/Game.OldSave") == "/Script/Game.Save"
    assert redirects.type_path("/Script/Game.BigMobState") == "/Script/Game.BigMobAgentState"
    assert redirects.type_path("/Script/Legacy.OldSave") == "/Script/Modern.Save"


def test_enumerators_under_either_enum_name(load):
    redirects = load(
        rename("Enum", "/Script/Game.EOld", "/Script/Game.EKind", ',ValueChanges=(("Go","Move"))'),
        '+EnumRedirects=(OldName="EKind",ValueChanges=(("EKind::Move", "EKind::MoveTo"), (A,B)))',
    )
    assert redirects.enumerator("EOld", "go") == "MoveTo"
    assert redirects.enumerator("EKind", "Go") == "MoveTo"
    assert redirects.enumerator("EKind", "A") == "B"
    assert redirects.enumerator("EOther", "A") is None


def test_value_changes_that_lack_their_last_bracket(load):
    assert load('+EnumRedirects=(OldName="E",ValueChanges=(("A", "B"))').enumerator("E", "A") == "B"


def test_minus_removes_and_bang_clears(load):
    line = rename("Property", "A", "B")
    assert not load(line, "-" + line[1:])
    assert not load(line, "!PropertyRedirects=ClearArray")


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (['+PropertyRedirects=(OldName="A",NewName="B"'], "bracket"),
        (['+PropertyRedirects=(OldName="A,NewName="B")'], "quote"),
        (['+PropertyRedirects=(OldName="A")'], "no NewName"),
        (['+StructRedirects=(NewName="A")'], "no OldName"),
        (['+EnumRedirects=(OldName="E",ValueChanges=(("A")))'], "Name=Value"),
        (["Timer -> Stuck"], "expected a redirect"),
    ],
)
def test_bad_lines_are_named(load, lines, cause):
    with pytest.raises(MbsnapError, match=cause) as caught:
        load(*lines)
    assert caught.value.file.endswith("DefaultEngine.ini")
    assert caught.value.place == f"line {len(lines) + 1}"


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(MbsnapError, match=r"absent\.ini"):
        Redirects.load([str(tmp_path / "absent.ini")])


def test_a_suggested_line_can_be_pasted(load):
    line = redirect_line("FTask", "Timer", "Stuck", "/Script/Game")
    assert line == (
        '+PropertyRedirects=(OldName="/Script/Game.Task.Timer",NewName="/Script/Game.Task.Stuck")'
    )
    assert load(line).member(["FTask"], "Timer") == "Stuck"
    assert load(redirect_line("UMySave", "A", "B")).member(["UMySave"], "A") == "B"


def diff_with(folder, ini):
    header = write(folder / "A.h", "USTRUCT() struct FA {};")
    return run("schema", "diff", header, header, "--redirects", write(folder / "Given.ini", ini))


@pytest.mark.parametrize(
    ("lines", "advice"),
    [
        (["; renames", rename("Property", "A", "B")], "put the line [CoreRedirects] above"),
        (["", rename("Struct", "A", "B"), "[CoreRedirects]"], "put the line [CoreRedirects] above"),
        (["[CoreRedirect]", rename("Enum", "A", "B")], "put the line [CoreRedirects] above"),
        (["[CoreRedirects]", rename("Propery", "A", "B")], "did you mean PropertyRedirects?"),
        (["#pragma once", "struct FA {", "[[nodiscard]]", "int F(); };"], "no ini file"),
    ],
)
def test_a_file_whose_redirects_would_be_lost_exits_2(tmp_path, lines, advice):
    refused(diff_with(tmp_path, "\n".join(lines)), "Given.ini: line 2", advice)


@pytest.mark.parametrize(
    "ini",
    [
        "; nothing yet\n",
        '[/Script/Engine.Engine]\n+ActiveGameNameRedirects=(OldGameName="A",NewGameName="B")',
        "\n".join(["[CoreRedirects]", rename("Object", "A", "B"), rename("Asset", "A", "B")]),
    ],
)
def test_an_ini_file_needs_no_redirects(tmp_path, ini):
    assert diff_with(tmp_path, ini).code == 0


def test_a_redirect_that_is_not_unicode_is_refused(tmp_path):
    text = '[CoreRedirects]\n+PropertyRedirects=(OldName="A.Größe",NewName="A.Size")\n'
    ini, file = write(tmp_path / "r.ini", text.encode("cp1252")), write(tmp_path / "a.json", {})
    refused(run("diff", file, file, "--redirects", ini), "line 2", "--encoding")
    assert run("diff", file, file, "--redirects", ini, "--encoding", "cp1252").code == 0

"""C++ that hides a default, or only looks like a specifier, through the command line."""

import json

import pytest

from tests.support import check, write

AB = "UPROPERTY() int32 A = 1; UPROPERTY() int32 B = 2;"


@pytest.fixture
def generated(tmp_path):
    """The definitions. Every member of the root that has no default must have a note."""

    def from_header(text, root):
        header, output = write(tmp_path / "Test.h", text), tmp_path / "schema.json"
        result = check("schema", "generate", header, "--root", root, "-o", output)
        assert result.code == 0, result.out
        definitions = json.loads(output.read_bytes())["$defs"]
        doubts = [one for one in result.findings if one["rule"] != "unreflected-member"]
        noted = {one["path"].partition(".")[2] for one in doubts}
        members = definitions[root]["properties"]
        assert noted == {name for name, node in members.items() if "default" not in node}
        return definitions

    return from_header


def defaults(definition):
    return {name: node.get("default") for name, node in definition["properties"].items()}


def under(condition, code):
    return f"\n#if {condition}\n{code}\n#endif\n"


@pytest.mark.parametrize(
    ("body", "a", "b"),
    [
        (under("WITH_EDITOR", "FA() { A = 9; }"), None, 2),
        (under("WITH_EDITOR", "FA() { A = 9; }\n#else\nFA() { A = 8; }"), None, 2),
        (under("WITH_EDITOR", "MAKE_IT"), None, 2),
        ("MAKE_IT", 9, 2),
        (f"FA() {{ {under('WITH_EDITORONLY_DATA', 'A = 9;')} }}", None, 2),
        (f"FA() : A(3) {under('WITH_EDITORONLY_DATA', ', B(4)')} {{}}", 3, None),
        (f"FA() {{ A = 3 {under('X', '+ 1')}; }}", None, 2),
        ("FA() { Set<5>(); } template <int N> void Set() { A = N; }", None, None),
        ("FA() { this->template Set<5>(); } template <int N> void Set() { A = N; }", None, None),
        ("FA() { FA::Set(5); } void Set(int32 N) { A = N; }", None, None),
        ("FA() : B(Init()) {} int32 Init() { A = 9; return 1; }", None, None),
        ("FA() : B(A++) {}", None, None),
        ("FA() : B(Pick()) {} static int32 Pick();", 1, None),
        ("FA() : Plain(Init()) {} int32 Plain; int32 Init() { return A = 9; }", None, None),
        ("int32 Plain = Init(); int32 Init() { return A = 9; }", None, None),
        ("FA() { Ref = 9; } int32& Ref = A;", None, 2),
        ("FA() { int32& Ref = A; A = 3; Ref = 9; }", None, 2),
        ("FA() { FMemory::Memzero(&A, 8); }", None, None),
    ],
)
def test_what_a_struct_runs_gives_the_right_default_or_none(generated, body, a, b):
    text = f"#define MAKE_IT FA() {{ A = 9; }}\nUSTRUCT() struct FA {{ {AB} {body} }};"
    assert defaults(generated(text, "FA")["FA"]) == {"A": a, "B": b}


def test_editor_only_data_keeps_its_default(generated):
    member = under("WITH_EDITORONLY_DATA", "UPROPERTY() int32 A;")
    text = (
        f"USTRUCT() struct FA {{ {member} FA() {{ {under('WITH_EDITORONLY_DATA', 'A = 9;')} }} }};"
    )
    assert defaults(generated(text, "FA")["FA"]) == {"A": 9}


@pytest.mark.parametrize(
    ("body", "a", "b"),
    [
        ("", 4, 0),
        ("USave() { A = 7; B = 7; }", 4, 7),
        ("void PostInitProperties() override { Super::PostInitProperties(); B = A + 1; }", 4, 5),
        ("void PostInitProperties() override { B = Roll(); }", 0, None),
        ("void PostInitProperties() override;", None, None),
        (under("WITH_EDITOR", "void PostInitProperties() override { A = 4; B = 5; }"), 4, None),
    ],
)
def test_post_init_properties_runs_last(generated, body, a, b):
    text = f"""UCLASS() class UBase : public USaveGame {{
        UPROPERTY() int32 A; UPROPERTY() int32 B;
        virtual void PostInitProperties() override {{ Super::PostInitProperties(); A = 4; }} }};
        UCLASS() class USave : public UBase {{ {body} }};"""
    assert defaults(generated(text, "USave")["USave"]) == {"A": a, "B": b}


def test_only_top_level_names_are_specifiers(generated):
    text = """UENUM(Category=Bitflags, meta=(DisplayName=Bitflags)) enum class EPlain : uint8 { A };
        UENUM(BlueprintType, Meta = (Hidden, BitFlags)) enum class EBits : uint8 { A };
        UCLASS(Config=Game) class USave : public USaveGame {
        UPROPERTY(Category=Transient) EPlain Kept;
        UPROPERTY(Category = Config, meta=(Config, Transient)) EBits Fixed;
        UPROPERTY(Category="A,B", transient) int32 Dropped;
        UPROPERTY(meta=(A=1), GlobalConfig) int32 Set; };"""
    found = generated(text, "USave")
    members = found["USave"]["properties"]
    assert [name for name in members if "x-unreal-transient" in members[name]] == ["Dropped"]
    assert [name for name in members if "default" not in members[name]] == ["Set"]
    assert [name for name in found if "x-unreal-flags" in found[name]] == ["EBits"]


@pytest.mark.parametrize(
    ("declaration", "names"),
    [
        ('FString S = TEXT("a") TEXT("b");', "S"),
        ('FString S{"a" TEXT("b")};', "S"),
        ('FString S = Make<int, int>(TEXT("a") TEXT("b")), T = "c";', "ST"),
        ("int32 S =\n#if X\n1\n#else\n2\n#endif\n;", "S"),
        ("int32 S\n#if X\n= 1;\n#else\n= 2;\n#endif\n", "S"),
        (f"TArray<int32> S = {{1, {under('X', '2')} }};", "S"),
        (f"int32 S = N; static constexpr int32 N = 1 {under('X', '+ 2')};", "S"),
    ],
)
def test_a_member_outlives_its_initialiser(generated, declaration, names):
    found = generated(f"USTRUCT() struct FA {{ {AB} UPROPERTY() {declaration} }};", "FA")
    assert defaults(found["FA"]) == {"A": 1, "B": 2, **dict.fromkeys(names)}


def test_an_enumerator_outlives_its_number(generated):
    text = """UENUM() enum class E : uint8 { A, B =\n#if X\n1\n#else\n2\n#endif\n, C, D = 7 };
        USTRUCT() struct FA { UPROPERTY() E M = E::A; };"""
    assert generated(text, "FA")["E"]["x-unreal-values"] == {"A": 0, "B": None, "C": None, "D": 7}

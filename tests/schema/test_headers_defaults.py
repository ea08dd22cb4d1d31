"""Defaults are what C++ would compute, or unknown. None is guessed."""

import json
import shutil
import struct
import subprocess

import pytest

from mbsnap.schema.headers import generate

PRELUDE = """
#define TWO (1 + 1)
#define LOOSE 1 + 1
#ifndef TUNABLE
#define TUNABLE 4
#endif
constexpr int32 Limit = 10;
constexpr int32 Circular = Circular + 1;
namespace Other { constexpr int32 Limit = 20; constexpr int32 Hidden = 1; }
inline void Function() { const int32 Local = 3; }
UENUM() enum class EKind : uint8 { A, B = 5 };
USTRUCT() struct FPair { UPROPERTY() int32 First = 1; UPROPERTY() int32 Second; };
USTRUCT() struct FMixed { int32 Plain; UPROPERTY() int32 N = 1; };
USTRUCT() struct FRange {
    FRange(int32 InLow = 2, int32 InHigh = 9) : Low(InLow) { High = InHigh; }
    UPROPERTY() int32 Low;
    UPROPERTY() int32 High;
};
"""

NUMBERS = [
    ("int32", "-7 / 2", -3),
    ("int32", "-7 % 2", -1),
    ("int32", "0x10 | 0b1 | 010", 25),
    ("int32", "2.9f", 2),
    ("int32", "TWO * Limit + Other::Limit", 40),
    ("int32", "static_cast<int32>(EKind::B)", 5),
    ("int32", "'a'", 97),
    ("uint8", "(uint8)-1", 255),
    ("uint8", "~0", 255),
    ("int64", "9007199254740993LL", 9007199254740993),
    ("bool", "!0", True),
    ("float", "1 / 2", 0.0),
    ("float", "1.f / 3", 0.33333334),
    ("float", "0.1", 0.1),
    ("float", "16777217", 16777216.0),
    ("float", "-0.f", -0.0),
    ("float", "-0", 0.0),
    ("double", "0.1f", 0.10000000149011612),
    ("double", "0.1f * 3", 0.30000001192092896),
    ("double", "0.1 * 3", 0.30000000000000004),
    ("double", "{}", 0.0),
]


@pytest.fixture
def members(tmp_path):
    def of_struct(body, base=""):
        path = tmp_path / "Test.h"
        path.write_text(f"{PRELUDE}\nUSTRUCT() struct FTest {base} {{\n{body}\n}};")
        schema, notes = generate([str(path)], "FTest")
        found = schema["$defs"]["FTest"]["properties"]
        noted = {note.path.split(".")[1] for note in notes}
        assert noted >= {name for name, node in found.items() if "default" not in node}
        return found

    return of_struct


@pytest.mark.parametrize(
    ("cpp_type", "initialiser", "expected"),
    [
        *NUMBERS,
        ("int32", "INDEX_NONE - 1", -2),
        ("int32", "TNumericLimits<int32>::Max()", 2147483647),
        ("float", "TNumericLimits<float>::Lowest()", -3.4028235e38),
        ("float", "UE_KINDA_SMALL_NUMBER", 0.0001),
        ("EKind", "static_cast<EKind>(5)", "B"),
        ("EKind", "{}", "A"),
        ("FString", r'TEXT("a;" "\"b\n")', 'a;"b\n'),
        ("FName", 'FName(FName("x"))', "x"),
        ("FName", '""', "None"),
        ("FGuid", "FGuid(1, 2, 3, 0xAB)", "000000010000000200000003000000AB"),
        ("FTimespan", "FTimespan(50)", 50),
        ("TOptional<int32>", "3", 3),
        ("TArray<float>", "{1, 0.1f}", [1.0, 0.1]),
        ("TMap<EKind, bool>", "{{EKind::B, true}}", {"B": True}),
        ("FVector", "FVector::UpVector", {"X": 0.0, "Y": 0.0, "Z": 1.0}),
        ("FVector", "FVector::Zero()", {"X": 0.0, "Y": 0.0, "Z": 0.0}),
        ("FVector", "FVector(1)", {"X": 1.0, "Y": 1.0, "Z": 1.0}),
        ("FVector", "FVector::OneVector * 50", {"X": 50.0, "Y": 50.0, "Z": 50.0}),
        ("FVector2D", "{0.1f, 0.1}", {"X": 0.10000000149011612, "Y": 0.1}),
        ("FQuat", "FQuat(ForceInit)", {"X": 0.0, "Y": 0.0, "Z": 0.0, "W": 1.0}),
        ("FQuat", "FQuat(ForceInitToZero)", {"X": 0.0, "Y": 0.0, "Z": 0.0, "W": 0.0}),
        ("FLinearColor", "FLinearColor::Red", {"R": 1.0, "G": 0.0, "B": 0.0, "A": 1.0}),
        ("FPair", "FPair()", {"First": 1, "Second": 0}),
        ("FPair", "{3, 4}", {"First": 3, "Second": 4}),
        ("FPair", "{.Second = 4}", {"First": 1, "Second": 4}),
        ("FRange", "FRange(5)", {"Low": 5, "High": 9}),
    ],
)
def test_known(members, cpp_type, initialiser, expected):
    default = members(f"UPROPERTY() {cpp_type} M = {initialiser};")["M"]["default"]
    assert json.dumps(default) == json.dumps(expected)


@pytest.mark.skipif(not shutil.which("g++"), reason="needs g++")
def test_a_compiler_agrees_with_the_expected_numbers(tmp_path):
    lines = [
        "#include <cstdio>",
        "#define TWO (1 + 1)",
        "using int32 = int; using uint8 = unsigned char; using int64 = long long;",
        "constexpr int Limit = 10; namespace Other { constexpr int Limit = 20; }",
        "enum class EKind : uint8 { A, B = 5 };",
        "int main() {",
        *(f'{{ {kind} M = {code}; printf("%a\\n", (double)M); }}' for kind, code, _ in NUMBERS),
        "}",
    ]
    (tmp_path / "check.cpp").write_text("\n".join(lines))
    subprocess.run(["g++", "check.cpp", "-o", "check"], cwd=tmp_path, check=True)
    printed = subprocess.check_output([tmp_path / "check"], text=True).split()
    for (kind, code, expected), line in zip(NUMBERS, printed, strict=True):
        width = "f" if kind == "float" else "d"
        assert struct.pack(width, float.fromhex(line)) == struct.pack(width, expected), code


@pytest.mark.parametrize(
    "declaration",
    [
        "int32 M",
        "EKind M",
        "FVector M",
        "FVector M = FVector()",
        "FVector M = FVector(1, 2, Elsewhere)",
        "FGuid M = FGuid::NewGuid()",
        "int32 M = LOOSE * 3",
        "int32 M = TUNABLE",
        "int32 M = Circular",
        "int32 M = Hidden",
        "int32 M = Local",
        "int32 M = 1 / 0",
        "int64 M = ~0u",
        "float M = 1e39",
        "EKind M = static_cast<EKind>(3)",
        'FText M = NSLOCTEXT("a", "b", "c")',
        "int32 M[Elsewhere] = {}",
        "FMixed M = {7}",
        "FPair M = FPair(Elsewhere)",
    ],
)
def test_unknown(members, declaration):
    assert "default" not in members(f"UPROPERTY() {declaration};")["M"]


@pytest.mark.parametrize(
    ("constructor", "a", "b"),
    [
        ("FTest() = default;", 1, 2),
        ("FTest(int32 In) : A(In) {}", 1, 2),
        ("FTest() : A(5) { this->B = A + 1; }", 5, 6),
        ("FTest() { A = B = 7; }", 7, 7),
        ("FTest() : FTest(8) {} FTest(int32 In) : A(In) {}", 8, 2),
        ("FTest() { Reset(); } void Reset() { B = 0; }", 1, 0),
        ('FTest() { UE_LOG(LogTemp, Log, TEXT("A")); }', 1, 2),
        ("FTest(int32 Limit = 3) { A = Limit; }", 3, 2),
        ("FTest() { int32 Limit = Roll(); A = Limit; }", None, 2),
        ("FTest() { if (GIsEditor) { A = 3; } }", None, 2),
        ("FTest() { if (GIsEditor) return; A = 3; }", None, 2),
        ("FTest() { A += 1; }", None, 2),
        ("FTest() { A = Next(B); }", None, None),
        ("FTest() {\n#if WITH_SERVER_CODE\nA = 3;\n#endif\n}", None, 2),
        ("FTest() : A(3)\n#if WITH_SERVER_CODE\n, B(4)\n#endif\n{}", 3, None),
        ("FTest() { FMemory::Memzero(*this); }", None, None),
        ("FTest() { A = Roll(); } int32 Roll() { return B++; }", None, None),
        ("FTest() { Reset(); } void Reset();", None, None),
        ("FTest() { Reset(); } void Reset() { Reset(); }", None, None),
        ("FTest();", None, None),
    ],
)
def test_constructors(members, constructor, a, b):
    found = members(f"UPROPERTY() int32 A = 1; UPROPERTY() int32 B = 2;\n{constructor}")
    assert (found["A"].get("default"), found["B"].get("default")) == (a, b)


def test_a_base_is_made_with_the_arguments_that_it_is_given(members):
    found = members("FTest() : FRange(3, 4) { High = 5; }", base=": FRange")
    assert {name: node["default"] for name, node in found.items()} == {"Low": 3, "High": 5}


def test_the_known_part_of_a_struct_is_kept(members):
    found = members("""UPROPERTY() FPair Own; UPROPERTY() FPair Set;
        UPROPERTY() FPair Made = Make();
        UPROPERTY() FTransform Deep; FTest() { Set.First = 5; Deep.Scale3D.Z = Roll(); }""")
    partial = {name: node["x-unreal-partial-default"] for name, node in found.items()}
    assert partial.pop("Deep")["Scale3D"] == {"X": 1, "Y": 1}
    assert partial == {"Own": {"First": 1}, "Set": {"First": 5}, "Made": {}}

"""Schemas that are written or tightened by hand are held to what jsonschema says."""

import json
import random

import jsonschema
import pytest

import mbsnap
from synthetic import encode
from synthetic.battle import agent, task
from synthetic.world import HEADER, sparse, world
from tests.support import ROOT, refused, run, schema_of, validate, write

INTEGER = {"type": "integer"}
DEFINITIONS = {
    "Least3": {"type": "integer", "minimum": 3},
    "Pair": {"type": "object", "properties": {"P": INTEGER}},
}


def holding(member, **more):
    return {"type": "object", "properties": {"Own": member}, "$defs": DEFINITIONS, **more}


CASES = {
    "Unicode pattern": (holding({"type": "string", "pattern": r"^\p{Lu}+$"}), "AÉ", "a", "Own"),
    "looser beside $ref": (holding({"$ref": "#/$defs/Least3", "minimum": 0}), 3, 2, "Own"),
    "required beside $ref": (
        holding({"$ref": "#/$defs/Pair", "required": ["P"]}),
        {"P": 1},
        {},
        "Own",
    ),
    "properties beside $ref": (
        holding({"$ref": "#/$defs/Pair", "properties": {"P": {"maximum": 1}}}),
        {"P": 1},
        {"P": 2},
        "Own.P",
    ),
    "the root again": (holding({"$ref": "#"}), {"Own": {}}, {"Own": 1}, "Own.Own"),
    "definitions": (
        holding({"$ref": "#/definitions/N"}, definitions={"N": INTEGER}),
        1,
        "x",
        "Own",
    ),
    "closed": (
        holding({"type": "object", "properties": {"P": INTEGER}, "additionalProperties": False}),
        {"p": 1},
        {"P": 1, "Q": 1},
        "Own.Q",
    ),
    "map": (
        holding({"type": "object", "additionalProperties": INTEGER}),
        {"k": 1},
        {"k": "x"},
        "Own.k",
    ),
    "tuple": (
        holding({"type": "array", "prefixItems": [{"type": "string"}], "items": INTEGER}),
        ["a", 1],
        ["a", "b"],
        "Own[1]",
    ),
    "nullable": (
        holding({"type": ["object", "null"], "properties": {"P": INTEGER}}),
        None,
        3,
        "Own",
    ),
    "a choice": (
        holding({"oneOf": [{"$ref": "#/$defs/Least3"}, {"type": "boolean"}]}),
        True,
        2,
        "Own",
    ),
}


@pytest.mark.parametrize(("schema", "good", "bad", "path"), CASES.values(), ids=CASES)
def test_a_keyword_is_applied(schema, good, bad, path, tmp_path):
    flags = "--schema", write(tmp_path / "schema", schema)
    assert validate(tmp_path, {"Own": good}, *flags).code == 0
    found = validate(tmp_path, {"Own": bad}, *flags).findings
    assert [(one["rule"], one["path"]) for one in found if one["severity"] == "error"] == [
        ("schema", path)
    ]


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"type": "array", "items": INTEGER}, [1], ["x"]),
        ({"allOf": [{"$ref": "#/$defs/Pair"}], "$defs": DEFINITIONS}, {"P": 1}, {"P": "x"}),
        (
            {"properties": {"Tasks": {"maxItems": 1}}},
            {"Tasks": [task(1)]},
            {"Tasks": [task(1), task(2)]},
        ),
        (
            {"properties": {"Tasks": {"items": {"required": ["Why"]}}}},
            {"Tasks": [task(1, Why=1)]},
            {"Tasks": [task(1)]},
        ),
    ],
)
def test_any_root_and_the_task_array(schema, good, bad, tmp_path):
    flags = "--schema", write(tmp_path / "schema", schema)
    assert [validate(tmp_path, payload, *flags).code for payload in (good, bad)] == [0, 1]


@pytest.mark.parametrize(
    ("member", "words"),
    [
        ({"minimun": 1}, "did you mean minimum"),
        ({"$dynamicRef": "#a"}, "cannot be applied"),
        ({"dependencies": {"A": ["B"]}}, "dependentRequired"),
        ({"anyOf": [{"$ref": "#anchor"}]}, "not followed"),
        ({"not": {"$ref": "#/$defs/Pear"}}, "did you mean Pair"),
        ({"properties": {"a": True, "A": True}}, "letter case"),
    ],
)
def test_a_keyword_that_cannot_be_applied_is_refused_with_its_place(member, words, tmp_path):
    result = validate(tmp_path, {"Own": 1}, "--schema", write(tmp_path / "s.json", holding(member)))
    refused(result, "s.json: #/properties/Own", words)


def test_a_generated_schema_that_is_tightened(tmp_path):
    _, file = schema_of(tmp_path, HEADER, "--root", "FWorld")
    schema = json.loads(file.read_bytes())
    for definition in schema["$defs"].values():
        definition["additionalProperties"] = False
    payload = sparse(world(30))
    assert (
        validate(tmp_path, encode.modern(payload), "--schema", write(file, schema)).findings == []
    )
    schema["$defs"]["FTeam"]["minProperties"] = 1
    assert (
        validate(tmp_path, encode.modern(payload), "--schema", write(file, schema)).rules
        == ["schema"] * 15
    )


def test_the_documented_way_to_point_a_validator_at_the_built_in_records():
    page = (ROOT / "docs/own-schemas.md").read_text("utf-8")
    root = json.loads(page.split("```json\n")[-1].split("```")[0])
    built_in = json.loads((ROOT / "schemas/massbattle.schema.json").read_bytes())
    validator = jsonschema.Draft202012Validator(built_in | root)
    assert validator.is_valid({"TaskRecords": [task(1, [agent(2)])]})
    assert not validator.is_valid({"TaskRecords": [task(1, [agent(2, PathDirection=0)])]})


NAMES = ["Aa", "Bb", "Cc"]


def random_value(rng, depth=2):
    """With no spelling that is ours alone, such as a number as text."""
    kind = rng.randrange(4 if depth else 2)
    if kind == 2:
        return [random_value(rng, depth - 1) for _ in range(rng.randrange(3))]
    if kind == 3:
        return {name: random_value(rng, depth - 1) for name in rng.sample(NAMES, rng.randrange(3))}
    return rng.choice([None, True, 0, 1, 2, 4.0, 2.5, "", "ab", "xyz"])


def random_schema(rng, depth=2, references=("#/$defs/D", "#/definitions/E")):
    def below(count=None):
        inner = [
            random_schema(rng, depth - 1, references and (*references, "#"))
            for _ in range(count or 1)
        ]
        return inner if count else inner[0]

    def here():  # a reference to the root must lie below a member or item, or it would never end
        return random_schema(rng, depth - 1, tuple(one for one in references if one != "#"))

    kinds = ["object", "array", "integer", "number", "string", "boolean", "null"]
    makers = {
        "type": lambda: rng.choice([*kinds, "object", "array", rng.sample(kinds, 3)]),
        "enum": lambda: [random_value(rng, 1), 1, "ab"],
        "minimum": lambda: 1,
        "maxLength": lambda: 2,
        "required": lambda: rng.sample(NAMES, 1),
        "minItems": lambda: 1,
        "uniqueItems": lambda: True,
        "maxProperties": lambda: 1,
        "dependentRequired": lambda: {"Aa": ["Bb"]},
    }
    nesting = {
        "properties": lambda: dict(zip(rng.sample(NAMES, 2), below(2), strict=True)),
        "patternProperties": lambda: {"^B": below()},
        "prefixItems": lambda: below(1),
        **dict.fromkeys(["items", "contains", "additionalProperties"], below),
        **dict.fromkeys(["unevaluatedProperties", "unevaluatedItems"], lambda: False),
        **dict.fromkeys(["allOf", "anyOf", "oneOf"], lambda: [here(), here()]),
        **dict.fromkeys(["not", "if", "then"], here),
    }
    if rng.random() < 0.1:
        return rng.random() < 0.6
    names = [*makers, "type", "type"] + ([*nesting, *["properties", "items"] * 3] if depth else [])
    schema = {name: (makers | nesting)[name]() for name in rng.sample(names, rng.randrange(1, 4))}
    return schema | ({"$ref": rng.choice(references)} if references and rng.random() < 0.25 else {})


@pytest.mark.parametrize("seed", range(4))
def test_our_verdict_is_jsonschemas(seed, tmp_path):
    rng, verdicts = random.Random(seed), []
    for _ in range(80):
        definitions = {
            "$defs": {"D": random_schema(rng, 1, ())},
            "definitions": {"E": random_schema(rng, 1, ())},
        }
        schema = {"properties": {"Own": random_schema(rng)}, **definitions}
        file, reference = (
            write(tmp_path / "schema", schema),
            jsonschema.Draft202012Validator(schema),
        )
        for payload in ({"Own": random_value(rng)} for _ in range(5)):
            report = mbsnap.validate(mbsnap.load(write(tmp_path / "data", payload), schema=file))
            verdicts.append(report.ok)
            assert report.ok == reference.is_valid(payload), json.dumps([payload, schema])
    assert 0.2 < sum(verdicts) / len(verdicts) < 0.8


def test_a_standard_validator_accepts_every_canonical_form(tmp_path):
    header = """UENUM(Flags) enum class ETrait : uint8 { Fire = 1, Ice = 2 };
    USTRUCT() struct FAll { GENERATED_BODY()
        UPROPERTY() TSet<int32> Set;
        UPROPERTY() TMap<int32, int32> Map;
        UPROPERTY() int32 Gaps[3];
        UPROPERTY() TArray<uint8> Body;
        UPROPERTY() TOptional<int32> Unset;
        UPROPERTY() FVector Where;
        UPROPERTY() FDateTime When;
        UPROPERTY() ETrait Traits;
    };"""
    tags, number = encode.Tagged(new_tags=True), ("IntProperty",)

    def member(name, kind, *numbers, index=0):
        return tags.tag(name, kind, 4 * len(numbers), index=index) + b"".join(
            map(encode.i32, numbers)
        )

    traits = encode.string("ETrait::Fire | ETrait::Ice")
    body = (
        member("Set", ("SetProperty", number), 1, 5, 1, 6)
        + member("Map", ("MapProperty", number, number), 1, 5, 1, 6, 7)
        + member("Gaps", number, 9, index=2)
        + member("Unset", ("OptionalProperty", number), 0)
        + member("When", ("StructProperty", ("DateTime",)), 7, 0)
        + tags.tag("Traits", ("EnumProperty", ("ETrait",), ("ByteProperty",)), len(traits))
        + traits
        + tags.body({"Body": tags.body({"Hp": 1}), "Where": {"X": 1.0, "Y": -0.0, "Z": 3.0}})
    )
    flags = schema_of(tmp_path, header, "--root", "FAll")
    assert validate(tmp_path, body, *flags).findings == []
    converted = json.loads(run("convert", tmp_path / "snapshot", *flags).data)
    assert converted["Set"] == {"$removed": [5], "$items": [6]}
    assert converted["Gaps"] == [{"key": 2, "value": 9}]
    validator = jsonschema.Draft202012Validator(json.loads(flags[1].read_bytes()))
    validator.validate(converted)
    assert validate(tmp_path, converted, *flags).findings == []
    for wrong in ({"Set": {"$removed": ["x"], "$items": []}}, {"Gaps": [{"key": 2, "value": "x"}]}):
        assert not validator.is_valid(converted | wrong)
        assert validate(tmp_path, converted | wrong, *flags).rules == ["schema"]

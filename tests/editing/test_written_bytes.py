"""What is added to a file that holds nothing like it is just what the engine would write."""

import json
import random

import pytest

from synthetic import engines
from synthetic.engines import ENGINES, INT, ITEMS, KEYS
from tests.support import run, write


def _types():
    """Return every type alone and in each container, with seeded keys for the maps."""
    rng = random.Random(17)
    holders = engines.array_of, engines.optional_of, engines.c_array_of
    return [
        *ITEMS,
        *map(engines.set_of, KEYS),
        *(holder(item) for holder in holders for item in ITEMS),
        *(engines.map_of(rng.choice(KEYS), item) for item in ITEMS),
    ]


TYPES = {f"M{number}": type_ for number, type_ in enumerate(_types())}
every_engine = pytest.mark.parametrize("engine", ENGINES.values(), ids=list(ENGINES))


@pytest.fixture(scope="module")
def schema(tmp_path_factory):
    """Return the schema of a save that has Gold, and then a member of each of the TYPES."""
    folder = tmp_path_factory.mktemp("source") / "Demo"
    members = "".join(
        f"UPROPERTY() {type_.cpp} {name}{'[2]' if type_.length else ''};\n"
        for name, type_ in TYPES.items()
    )
    members = f"GENERATED_BODY() UPROPERTY() int32 Gold; {members}"
    root = f"UCLASS() class USlot : public USaveGame {{ {members} }};"
    write(folder / "Demo.Build.cs", "")
    write(folder / "Types.h", engines.HEADER + root)
    return write(folder / "schema.json", run("schema", "generate", folder, "--root", "USlot").data)


def wrong_members(engine, written, values):
    """Return the members that are not written as the engine would, or ["order"] for that alone."""
    expected = {name: engine.tagged(name, TYPES[name], value) for name, value in values.items()}
    if written == engine.file(engine.tagged("Gold", INT, 5) + b"".join(expected.values())):
        return []
    wrong = [(name, TYPES[name].cpp) for name in values if expected[name] not in written]
    return wrong or ["order"]


@pytest.fixture
def old(engine, tmp_path):
    return write(tmp_path / "old", engine.file(engine.tagged("Gold", INT, 5)))


@every_engine
@pytest.mark.parametrize("sample", [0, -1], ids=["empty", "filled"])
def test_convert_like(engine, sample, old, schema, tmp_path):
    values = {name: type_.samples[sample] for name, type_ in TYPES.items()}
    result = run(
        "convert", write(tmp_path / "new", {"Gold": 5} | values), "--like", old, "--schema", schema
    )
    assert result.code == 0, result.err
    assert wrong_members(engine, result.data, values) == []


def with_defaults(schema):
    """Return the names of the members that migrate can fill: those with a known default."""
    members = json.loads(schema.read_bytes())["$defs"]["USlot"]["properties"]
    return [
        name for name in TYPES if "default" in members[name] and "TOptional" not in TYPES[name].cpp
    ]


@every_engine
def test_migrate(engine, old, schema, tmp_path):
    values = {name: TYPES[name].samples[0] for name in with_defaults(schema)}
    assert len(values) > 100
    result = run("migrate", old, "--in-place", "--schema", schema)
    assert result.code == 0, result.out
    assert wrong_members(engine, old.read_bytes(), values) == []


@every_engine
def test_set(engine, old, schema, tmp_path):
    values = {name: TYPES[name].samples[-1] for name in with_defaults(schema)}
    flags = (f"--set={name}={json.dumps(value)}" for name, value in values.items())
    result = run("edit", old, "--in-place", "--schema", schema, *flags)
    assert result.code == 0, result.err
    assert wrong_members(engine, old.read_bytes(), values) == []

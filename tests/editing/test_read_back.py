"""The proof that comes before each write. Only a patched splice can give it anything to catch."""

import copy

import pytest

import mbsnap
from synthetic import encode
from synthetic.upgrade import NEW_HEADER, release
from synthetic.world import find_fragment, fragment
from tests.support import schema_of, write

# Each of these spoils one entity, as a faulty splice might.
FAULTS = {
    "left out": lambda entity: entity.pop("Morale"),
    "wrong default": lambda entity: entity.update(Morale=4),
    "extra member": lambda entity: entity.update(Extra=1),
    "id": lambda entity: entity.update(UniqueID=999),
    "nested": lambda entity: entity["Handle"].update(Serial=7),
    "edited fragment": lambda entity: find_fragment(entity, "Health").update(Current=0.5),
    "retyped number": lambda entity: find_fragment(entity, "Health").update(Limit=101.0),
    "other fragment": lambda entity: find_fragment(entity, "Locating")["Location"].update(Z=-90.0),
    "bool": lambda entity: (moving := find_fragment(entity, "Moving")).update(
        bMovingToGoal=not moving["bMovingToGoal"]
    ),
    "text": lambda entity: (naming := find_fragment(entity, "Naming")).update(
        Mesh=naming["Mesh"].lower()
    ),
    "list": lambda entity: find_fragment(entity, "Debuffing")["Stacks"].append(1),
    "order": lambda entity: entity["Fragments"].reverse(),
    "lost fragment": lambda entity: entity["Fragments"].pop(),
    "new fragment": lambda entity: entity["Fragments"].append(fragment("AgentTag")),
    "fragment type": lambda entity: find_fragment(entity, "AgentTag").update(fragment("DyingTag")),
}


@pytest.fixture(scope="module")
def schema(tmp_path_factory):
    return schema_of(tmp_path_factory.mktemp("new"), NEW_HEADER, "--root", "FWorld")[1]


@pytest.mark.parametrize(
    "rows", [slice(1), slice(31, 32), slice(None)], ids=["first", "one", "all"]
)
@pytest.mark.parametrize("name", ["json", "msgpack", "legacy", "modern"])
def test_any_unplanned_change_is_caught(name, rows, schema, tmp_path, monkeypatch):
    old, encoder = copy.deepcopy(new := release(42, is_new=True)), encode.ENCODERS[name]
    for entity in old["Entities"]:
        del entity["Morale"]
        if name in ("legacy", "modern"):
            find_fragment(entity, "Health")["Limit"] = int(find_fragment(entity, "Health")["Limit"])
    file = write(tmp_path / "old", encoder(old))

    def is_written(fault):
        """Return whether migrate writes the file when its splice has this fault in `rows`."""
        for entity in (spliced := copy.deepcopy(new))["Entities"][rows]:
            fault(entity)
        monkeypatch.setattr("mbsnap.commands.migrate.splice", lambda _: encoder(spliced))
        try:
            mbsnap.migrate(file, tmp_path / "new", schema=schema, force=True)
        except mbsnap.MbsnapError as error:
            assert "did not read back" in str(error)
            return False
        return True

    assert is_written(lambda entity: None)
    assert [kind for kind, fault in FAULTS.items() if is_written(fault)] == []


def first(old, new):
    """Return a function that replaces the first occurrence of `old` in some bytes."""
    return lambda data: data.replace(old, new, 1)


def last(old, new):
    """Return a function that replaces the last occurrence of `old` in some bytes."""
    return lambda data: new.join(data.rsplit(old, 1))


@pytest.mark.parametrize(
    ("name", "spoil"),
    [
        ("modern", first(b"/Script/CoreUObject", b"/Script/CoreUObjecx")),
        (
            "modern",
            last(
                b"EntityHandle\0\1\0\0\0\r\0\0\0/Script/Demo",
                b"EntityHandle\0\1\0\0\0\r\0\0\0/Script/Dema",
            ),
        ),
        (
            "modern",
            last(
                b"Collider\0\1\0\0\0\r\0\0\0/Script/Demo", b"Collidex\0\1\0\0\0\r\0\0\0/Script/Demo"
            ),
        ),
        (
            "modern",
            last(
                b"Morale\0\x0c\0\0\0IntProperty\0\0\0\0\0\4\0\0\0\0",
                b"Morale\0\x0c\0\0\0IntProperty\0\0\0\0\0\4\0\0\0\x08",
            ),
        ),
        ("legacy", last(b"EntityHandle\0\0", b"EntityHandle\0\1")),
        ("legacy", last(b"Fragments\0", b"Fragmentx\0")),
        ("legacy", last(b"InstancedStruct\0\0", b"InstancedStruct\0\1")),
    ],
    ids=["package", "last package", "struct", "native flag", "GUID", "inner name", "inner GUID"],
)
def test_a_wrong_tag_is_caught(name, spoil, schema, tmp_path, monkeypatch):
    old, encoder = copy.deepcopy(new := release(42, is_new=True)), encode.ENCODERS[name]
    for entity in old["Entities"]:
        del entity["Morale"]
    assert spoil(encoder(new)) != encoder(new)
    monkeypatch.setattr("mbsnap.commands.migrate.splice", lambda _: spoil(encoder(new)))
    with pytest.raises(mbsnap.MbsnapError, match="did not read back"):
        mbsnap.migrate(write(tmp_path / "old", encoder(old)), tmp_path / "new", schema=schema)

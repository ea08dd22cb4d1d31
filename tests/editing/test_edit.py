"""edit, and convert --like."""

import copy
import json
import random

import pytest

from synthetic import encode
from synthetic.battle import f32, find_agent, find_task, skirmish, vector
from synthetic.world import HEADER, find_fragment, fragment, sparse, world
from tests.support import ENGINE_FILES, check, needs_engine_files, refused, run, schema_of, write
from tests.support.editing import edited, like
from tests.support.engine_files import BODIES, leaves
from tests.support.stock_layouts import END, LAYOUTS, member

every_format = pytest.mark.parametrize(
    "encoder", encode.ENCODERS.values(), ids=list(encode.ENCODERS)
)
HEALTH = "Entities[UniqueID=7].Fragments[_structType=Health]"


@every_format
def test_set(encoder, tmp_path):
    old, new = skirmish(), skirmish()
    new["Tick"] = 7
    find_task(new, 5).update(
        TaskType="MoveTo", TemplateKey="12", GoalEntityUIDs=[4, 5], bCanInterrupt=True
    )
    find_agent(new, 20).update(StuckCheckTimer=0.25, ResolvedGoalLocation=vector(1.5, -0.0, 2.5))
    task, agent = "TaskRecords[MyTaskID=5]", "**[UniqueID=20]"
    sets = {
        "tick": "7",
        f"{task}.TaskType": "MoveTo",
        f"{task}.TemplateKey": "12",
        f"{task}.GoalEntityUIDs": "[4, 5]",
        f"{task}.bCanInterrupt": "true",
        f"{agent}.StuckCheckTimer": "0.25",
        f"{agent}.ResolvedGoalLocation": '{"X": 1.5, "Y": -0, "Z": 2.5}',
    }
    flags = (word for pair in sets.items() for word in ("--set", "=".join(pair)))
    result, written = edited(tmp_path, encoder(old), *flags)
    assert result.rules == ["edited"] * len(sets)
    assert (result.findings[0]["old"], result.findings[0]["new"]) == (1200, 7)
    if "json" in encoder.__name__:
        assert (
            check("diff", tmp_path / "new", write(tmp_path / "want", encoder(new))).findings == []
        )
    else:
        assert written == encoder(new)


@every_format
def test_keep_and_remove(encoder, tmp_path):
    new = copy.deepcopy(old := world(40))
    new["Entities"] = [new["Entities"][uid] for uid in (7, 30)]
    del new["Tick"]
    for entity in new["Entities"]:
        entity["Fragments"].remove(find_fragment(entity, "Naming"))
    find_fragment(new["Entities"][0], "Health")["Current"] = 0.5
    flags = "--keep", "Entities[UniqueID=7]", "--keep", "Entities[30]", "--remove", "Tick"
    flags += (
        "--remove",
        "Entities[*].Fragments[_structType=Naming]",
        "--set",
        f"{HEALTH}.Current=0.5",
    )
    assert edited(tmp_path, encoder(old), *flags)[1] == encoder(new)


@every_format
@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (("--set", "Tock=1"), "has no Tock; did you mean Tick?"),
        (("--remove", "TaskRecords[MyTaskID=99]"), "has no [MyTaskID=99]"),
        (("--keep", "Tick"), "is no item"),
        (("--set", "Tick=soon"), "Tick"),
        (("--set", "**[UniqueID=20].GoalIndex=1.5"), "GoalIndex"),
        (("--set", "**[UniqueID=20].GoalIndex=5000000000"), "GoalIndex"),
        (("--set", "**[UniqueID=20].bIsSuspended=1"), "bIsSuspended"),
        (("--set", "TaskRecords[0].TaskType=Dance"), "TaskType"),
        (("--set", "TaskRecords[0].Locations=3"), "Locations"),
        (("--keep", "TaskRecords[0]", "--set", "TaskRecords=[]"), "the same value"),
        (("--set", "Tick=1", "--set", "tick=2"), "the same value"),
    ],
)
def test_bad_input_writes_nothing(encoder, flags, words, tmp_path):
    file = write(tmp_path / "file", old := encoder(skirmish()))
    result = run("edit", file, "--in-place", "--backup", *flags)
    assert result.code == 2 and words.lower() in result.err.lower()
    assert (file.read_bytes(), list(tmp_path.iterdir())) == (old, [file])


def test_safe_writes(tmp_path):
    file = write(tmp_path / "file", old := encode.modern({"Tick": 1}))
    refused(run("edit", file, "-o", write(tmp_path / "taken", "x"), "--set", "Tick=2"), "--force")
    assert run("edit", file, "--in-place", "--set", "Tick=1").out.startswith("Nothing to change")
    assert run("edit", file, "--in-place", "--backup", "--set", "Tick=2").out.startswith("Edited")
    assert (file.read_bytes(), (tmp_path / "file.bak").read_bytes()) == (
        encode.modern({"Tick": 2}),
        old,
    )


@pytest.mark.parametrize("encoder", [encode.legacy, encode.modern])
def test_a_member_that_is_left_out_at_its_default(encoder, tmp_path):
    find_fragment((new := world(9))["Entities"][7], "Health")["Maximum"] = 100.0
    old = encoder(sparse(new))
    find_fragment(new["Entities"][7], "Health")["Maximum"] = 3.0
    flags = "--set", f"{HEALTH}.Maximum=3", *schema_of(tmp_path, HEADER, "--root", "FWorld")
    assert edited(tmp_path, old, *flags)[1] == encoder(sparse(new))


@every_format
def test_inside_a_byte_array(encoder, tmp_path):
    def held(name):
        inner = encode.legacy({"Deep": encode.modern({"Name": name}) + bytes(4)})
        return encoder({"Data": list(inner) if "json" in encoder.__name__ else inner})

    assert edited(tmp_path, held("a"), "--set", "Data.Deep.Name=a longer one")[1] == held(
        "a longer one"
    )
    assert like(tmp_path, held("a"), {"Data": {"Deep": {"Name": "é"}}}) == held("é")


def test_json_keeps_its_comments_and_layout(tmp_path):
    old = '// top\n{"A": [1, 2.50, 3], // list\n "B": {"C": 1,}, /* b */ "D": [[1]]}'
    flags = "--remove", "A[0]", "--remove", "B.C", "--set", "D[0]=[1,2]"
    assert (
        edited(tmp_path, old, *flags)[1]
        == b'// top\n{"A": [2.50, 3], // list\n "B": {}, /* b */ "D": [[1,2]]}'
    )


RANDOM_EDITS = (
    "new float",
    "new text",
    "inserted number",
    "appended struct",
    "removed entity",
    "copied entity",
    "flipped bool",
    "inserted fragment",
    "removed member",
)


def change_at_random(payload, rng):
    """Make a dozen edits to a world, in place. The file's other values give the type of each."""
    entities = payload["Entities"]
    for _ in range(12):
        entity = rng.choice(entities)
        debuffs = find_fragment(entity, "Debuffing")
        match rng.choice(RANDOM_EDITS):
            case "new float":
                find_fragment(entity, "Health")["Current"] = f32(rng.random())
            case "new text":
                find_fragment(entity, "Naming")["Callsign"] = "ü" * rng.randrange(40)
            case "inserted number":
                stacks = debuffs["Stacks"]
                stacks.insert(rng.randint(0, len(stacks)), rng.randrange(1 << 20))
            case "appended struct":
                debuffs["SlowCausers"].append({"Index": 5, "Serial": 6})
            case "removed entity":
                entities.remove(entity)
            case "copied entity":
                position = rng.randrange(len(entities))
                entities.insert(position, copy.deepcopy(entity) | {"UniqueID": rng.randrange(999)})
            case "flipped bool":
                find_fragment(entity, "Moving")["bMovingToGoal"] ^= True
            case "inserted fragment":
                position = rng.randrange(10)
                entity["Fragments"].insert(position, fragment("Team", index=rng.randrange(9)))
            case "removed member":
                find_fragment(entity, "Statistics").pop("Kills", None)


@every_format
@pytest.mark.parametrize("seed", range(3))
def test_random_edits_read_back_as_just_those(seed, encoder, tmp_path):
    new = copy.deepcopy(old := world(40, seed))
    change_at_random(new, random.Random(seed))
    edited_json = run("convert", write(tmp_path / "want", encoder(new))).data
    written = like(tmp_path, encoder(old), edited_json)
    if "json" in encoder.__name__:
        assert json.loads(written) == json.loads(encoder(new))
    else:
        assert written == encoder(new)


@pytest.mark.parametrize("encoder", [encode.legacy, encode.modern])
def test_a_new_type_comes_from_the_schema(encoder, tmp_path):
    new = copy.deepcopy(old := {"Tick": 1, "Entities": [{"UniqueID": 1, "Fragments": []}]})
    new["Entities"][0]["Fragments"].append(
        fragment("Moving", CurrentVelocity=vector(1.0), bMovingToGoal=True)
    )
    files = write(tmp_path / "new.json", new), "--like", write(tmp_path / "old", encoder(old))
    refused(
        run("convert", *files, "-o", tmp_path / "out"), "new.json", "CurrentVelocity", "--schema"
    )
    assert like(
        tmp_path, encoder(old), new, *schema_of(tmp_path, HEADER, "--root", "FWorld")
    ) == encoder(new)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("style", "kind", "data", "_"), LAYOUTS.values(), ids=list(LAYOUTS))
def test_a_new_member_of_each_stock_type_is_like_its_sibling(style, kind, data, _, tmp_path):
    def items(*bodies):
        """Return a binary file whose array L has two structs with these bodies."""
        held = b"".join(body + END for body in bodies)
        item = ("StructProperty", ("Item", ("/Script/Demo",)))
        inner = b"" if style.new_tags else style.tag("L", item, len(held))
        return member(style, ("ArrayProperty", item), encode.i32(2) + inner + held, "L") + END

    sibling = member(style, kind, data)
    wanted = run("convert", write(tmp_path / "want", items(sibling, sibling))).data
    written = write(tmp_path / "written", like(tmp_path, items(sibling, b""), wanted))
    assert run("convert", written).data == wanted


def test_a_binary_name_for_json_is_a_warning(tmp_path):
    result = run("convert", write(tmp_path / "a.json", {}), "-o", tmp_path / "a.sav")
    assert result.code == 0 and "will hold JSON" in result.err


@needs_engine_files
@pytest.mark.parametrize("name", BODIES)
def test_an_engine_file_goes_there_and_back(name, tmp_path):
    old, converted = (ENGINE_FILES / name).read_bytes(), run("convert", ENGINE_FILES / name).data
    assert like(tmp_path, old, converted) == old
    new = json.loads(converted)
    texts = [
        path
        for path, value in leaves(new)
        if isinstance(value, str) and len(value) != 32 and not {"key", "$raw", "$type"} & set(path)
    ]
    first, deepest = texts[:1], sorted(texts, key=len)[-1:]  # both are empty without any text
    is_slow_to_edit = len(old) > 500_000
    paths = deepest if is_slow_to_edit else dict.fromkeys([*first, *deepest])
    for path in paths:
        parent = new = json.loads(converted)
        for step in path[:-1]:
            parent = parent[step]
        parent[path[-1]] += "_and_then_some"
        written = write(tmp_path / "written", like(tmp_path, old, new))
        [found] = check("diff", written, tmp_path / "old").findings
        assert (found["rule"], found["client"]) == ("changed", parent[path[-1]])


@needs_engine_files
@pytest.mark.parametrize("name", BODIES)
def test_every_container_of_an_engine_file_can_shrink(name, tmp_path):
    def halved(value):
        """Return the data with each list cut to about half, but for a text's arguments."""
        if isinstance(value, dict):
            return {
                key: part if key == "arguments" else halved(part) for key, part in value.items()
            }
        return list(map(halved, value[: len(value) // 2 + 1])) if isinstance(value, list) else value

    old, whole = (
        (ENGINE_FILES / name).read_bytes(),
        json.loads(run("convert", ENGINE_FILES / name).data),
    )
    small = write(tmp_path / "small", like(tmp_path, old, halved(whole)))
    assert json.loads(run("convert", small).data) == halved(whole)


@needs_engine_files
def test_another_parser_reads_an_edited_save(tmp_path):
    from palworld_save_tools.gvas import GvasFile

    old = (ENGINE_FILES / "ue5.1_unicode.sav").read_bytes()
    values = leaves(json.loads(run("convert", ENGINE_FILES / "ue5.1_unicode.sav").data))
    guid_length = 32
    path = next(path for path, leaf in values if isinstance(leaf, str) and len(leaf) != guid_length)
    written = edited(tmp_path, old, "--set", f"{'.'.join(path)}=a far longer text, ünd wide")[1]
    value = {"value": GvasFile.read(written).properties}
    for step in path:
        value = value["value"][step]
    assert value["value"] == "a far longer text, ünd wide"


def test_an_edited_record_is_found_by_its_id(tmp_path):
    def units(*some):
        return encode.modern({"Units": [{"UniqueID": uid, "K": k} for uid, k in some]})

    assert like(tmp_path, units((1, 0.5), (2, 1)), {"Units": [{"UniqueID": 2, "K": 7}]}) == units(
        (2, 7)
    )


def test_containers_that_read_back_in_another_form(tmp_path):
    tags, i32 = encode.Tagged(), encode.i32

    def payload(enums, removed):
        """Return a legacy file with an array of enums, and a set that removes these keys."""
        array = i32(len(enums)) + b"".join(map(encode.string, enums))
        keys = i32(len(removed)) + b"".join(map(i32, removed)) + i32(1) + i32(9)
        return (
            member(tags, ("ArrayProperty", ("ByteProperty",)), array, "E")
            + member(tags, ("SetProperty", ("IntProperty",)), keys, "S")
            + END
        )

    flags = "--remove", "E[0]", "--set", 'S["$removed"]=[]'
    assert edited(tmp_path, payload(["EKind::A"], [4]), *flags)[1] == payload([], [])


def with_guests(*guests):
    """Return a file with an instanced container: all the guests' paths, and then their bodies."""
    paths = [encode.string(guest["_structType"]) for guest in guests]
    bodies = [encode.modern({"Count": guest["Count"]}) for guest in guests]
    sized = (encode.i32(len(body)) + body for body in bodies)
    data = b"".join([b"\0", encode.i32(len(guests)), *paths, *sized])
    kind = "StructProperty", ("InstancedStructContainer", ("/Script/CoreUObject",))
    return encode.Tagged(new_tags=True).tag("Guests", kind, len(data)) + data + encode.modern({})


def test_an_item_of_an_instanced_container_changes_type_with_its_container(tmp_path):
    cook, smith = fragment("Cook", Count=1), fragment("Blacksmith", Count=2)
    old, guests = with_guests(cook, smith), [smith | {"Count": 3}, smith]
    assert like(tmp_path, old, {"Guests": guests}) == with_guests(*guests)
    assert edited(tmp_path, old, "--set", f"Guests={json.dumps(guests)}")[1] == with_guests(*guests)
    alone = f"Guests[0]={json.dumps(smith)}"
    refused(run("edit", tmp_path / "old", "--in-place", "--set", alone), "--set on the container")

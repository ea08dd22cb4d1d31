"""Entities on two healthy peers: ids inside fragments, handles, and what the user hides."""

import copy
import random

import pytest

import mbsnap
from synthetic import encode
from synthetic.battle import agent, task
from synthetic.encode import Tagged, i32
from synthetic.world import HEADER, as_peer, find_fragment, fragment, sparse, world
from tests.support import check, diff, refused, run, schema_of, write
from tests.support.entities import HANDLE, at, entity, handle, of

ENCODERS = [encode.plain_json, encode.unreal_json, encode.packed, encode.legacy, encode.modern]


def errors(result):
    """Return the rule, path, client's value and server's value of each error in a result."""
    found = (error for error in result.findings if error["severity"] == "error")
    return [
        (error["rule"], error["path"], error.get("client"), error.get("server")) for error in found
    ]


def configured(folder, config, client, server, *flags):
    """Return the result of a diff of two payloads in a folder that has this mbsnap.toml."""
    write(folder / "mbsnap.toml", config)
    files = write(folder / "client", client), write(folder / "server", server)
    return check("diff", *files, *flags, cwd=folder)


@pytest.mark.parametrize(
    "encoder", [encode.plain_json, encode.packed, encode.legacy, encode.modern]
)
@pytest.mark.parametrize(
    "flags", [(), ("--key", "Entities=Fragments[_structType=Determinism].UniqueID")]
)
def test_an_id_inside_a_fragment(encoder, flags, tmp_path):
    client = of(entity(8, 2), entity(7, 1, hp=49))
    result = diff(tmp_path, encoder(client), encoder(of(entity(7, 1), entity(8, 2))), *flags)
    assert errors(result) == [("changed", at(7, "Vitals.Hp"), 49, 50)]
    shown = check("inspect", tmp_path / "client", "--path", at(7, "Vitals.Hp")).report["matches"]
    assert shown == [{"path": at(7, "Vitals.Hp"), "value": 49}]


def test_a_key_is_split_outside_brackets(tmp_path):
    def payload(*units):
        return {"Sides": [fragment("Red", Units=list(units)), fragment("Blue", Units=[])]}

    a, b = ({"Parts": [fragment("Tag", Id=uid)], "Hp": uid} for uid in (1, 2))
    key = "Sides[_structType=Red].Units=Parts[_structType=Tag].Id"
    result = diff(tmp_path, payload(b | {"Hp": 0}, a), payload(a, b), "--key", key)
    assert errors(result) == [("changed", "Sides[_structType=Red].Units[Id=2].Hp", 0, 2)]
    assert "unused-key" in diff(tmp_path, payload(a), payload(a), "--key", f"{key}x").rules


def test_ids_in_two_places_are_used_only_if_they_agree(tmp_path):
    def payload(other, *ids):
        return of(*(entity(uid, uid, fragment("Stats", UniqueID=other(uid))) for uid in ids))

    assert diff(tmp_path, payload(int, 2, 1), payload(int, 1, 2)).rules == ["reordered"]
    result = diff(
        tmp_path, payload(lambda uid: -2 * uid, 2, 1), payload(lambda uid: -2 * uid, 1, 2)
    )
    assert result.code == 1
    [advice] = (
        entry["message"] for entry in result.summary["diagnosis"] if entry["id"] == "several-ids"
    )
    assert '--key "Entities=Fragments[_structType=Determinism].UniqueID"' in advice


@pytest.mark.parametrize("no_id", [-1, None])
@pytest.mark.parametrize("arrows", [4, 300])
def test_entities_without_an_id_pair_among_themselves(no_id, arrows, tmp_path):
    def arrow(number, **more):
        return entity(no_id, 100 + number, fragment("Flight", X=number + 0.5, **more), hp=number)

    server = [entity(1, 1), *(arrow(number, Spin=1) for number in range(arrows)), entity(2, 2)]
    client = [arrow(900, Spin=1), *server[::-1]]
    result = diff(tmp_path, encode.modern(of(*client)), encode.modern(of(*server)))
    assert result.places == [("only-on-client", "Entities[0]"), ("reordered", "Entities")]
    spun = [entity(2, 2), *(arrow(number, Spin=2) for number in reversed(range(arrows))), server[0]]
    paths = {
        path.partition("].")[2] for _, path, *_ in errors(diff(tmp_path, of(*spun), of(*server)))
    }
    assert paths == {"Fragments[_structType=Flight].Spin"}


def test_an_id_of_the_entity_itself_may_be_unset(tmp_path):
    units = [{"UniqueID": uid, "Hp": hp} for uid, hp in ((1, 5), (-1, 6), (-1, 7), (2, 8))]
    assert diff(tmp_path, of(*units[::-1]), of(*units)).rules == ["reordered"]


@pytest.mark.parametrize("server_encoder", [encode.plain_json, encode.modern, encode.legacy])
@pytest.mark.parametrize("encoder", ENCODERS)
def test_handles_compare_as_entities(encoder, server_encoder, tmp_path):
    server = of(entity(1, 10, target=20), entity(2, 20, target=30), entity(3, 30))
    healthy = of(entity(1, 30, target=10), entity(2, 10, target=20), entity(3, 20))
    result = diff(tmp_path, encoder(healthy), server_encoder(server), *HANDLE)
    assert (result.findings, result.summary["hidden"]) == ([], 0)
    # The first entity's target has the very bytes that the server's has, and names another.
    wrong = of(entity(1, 30, target=20), entity(2, 10), entity(3, 20))
    assert errors(diff(tmp_path, encoder(wrong), server_encoder(server), *HANDLE)) == [
        ("changed", at(1, "Tracing.TraceResult"), 3, 2),
        ("changed", at(2, "Tracing.TraceResult"), None, 3),
    ]


@pytest.mark.parametrize("encoder", [encode.plain_json, encode.modern])
@pytest.mark.parametrize(
    ("ours", "theirs", "expected", "hidden"),
    [
        (handle(0), {"Index": 9, "Serial": 0}, [], 0),
        (handle(77), handle(88), [], 1),
        (handle(5, serial=2), handle(6), [(handle(5, serial=2), 1)], 0),
        (handle(0), handle(88), [(None, handle(88))], 0),
    ],
)
def test_unset_and_stale_handles(encoder, ours, theirs, expected, hidden, tmp_path):
    client, server = (
        encoder(of(entity(1, index)) | {"TraceResult": target})
        for index, target in ((5, ours), (6, theirs))
    )
    result = diff(tmp_path, client, server, *HANDLE)
    assert ([error[2:] for error in errors(result)], result.summary["hidden"]) == (expected, hidden)


@pytest.mark.parametrize("encoder", ENCODERS)
def test_handles_in_a_list(encoder, tmp_path):
    def payload(first, *causers):
        slowed = fragment("Debuffing", SlowCausers=[handle(first + uid) for uid in causers])
        return encoder(of(entity(0, first, slowed), *(entity(n, first + n) for n in (1, 2, 3))))

    assert diff(tmp_path, payload(10, 1, 2, 3), payload(11, 1, 2, 3), *HANDLE).findings == []
    [(rule, path, *ids)] = errors(diff(tmp_path, payload(10, 2, 3), payload(11, 1, 2, 3), *HANDLE))
    assert (rule, path[-10:], ids) == ("only-on-server", "Causers[0]", [None, 1])


def keyed(style, first, threats):
    """Return three entities and a map from their handles to `threats`, in a style of file.

    Each entity's handle has the index `first` plus its id.
    """
    entities = of(*(entity(uid, first + uid) for uid in (1, 2, 3)))
    if style == "json":
        keys = (f"(Index={first + uid},Serial=1)" for uid in threats)
        return entities | {"Threat": dict(zip(keys, threats.values(), strict=True))}
    tags = Tagged(new_tags=style == "modern")
    key = ("StructProperty", ("EntityHandle", ("/Script/Demo",)))
    entries = (tags.body(handle(first + uid)) + i32(value) for uid, value in threats.items())
    data = i32(0) + i32(len(threats)) + b"".join(entries)
    kind = "MapProperty", key, ("IntProperty",)
    return tags.tag("Threat", kind, len(data)) + data + tags.body(entities)


@pytest.mark.parametrize("server", ["json", "modern"])
@pytest.mark.parametrize("client", ["json", "legacy", "modern"])
def test_handles_as_keys(client, server, tmp_path):
    def found(threats):
        """Return the errors of a client with these threats, by id, against {1: 5, 2: 6}."""
        result = diff(
            tmp_path, keyed(client, 10, threats), keyed(server, 11, {1: 5, 2: 6}), *HANDLE
        )
        return [(rule, ours, theirs) for rule, _, ours, theirs in errors(result)]

    assert found({1: 5, 2: 6}) == []
    assert found({1: 5, 2: 7}) == [("changed", 7, 6)]
    assert found({2: 5, 3: 6}) == [
        ("changed", 5, 6),
        ("only-on-client", 3, None),
        ("only-on-server", None, 1),
    ]


@pytest.mark.parametrize(
    "wrap",
    [
        encode.modern,
        lambda body: list(encode.modern(body)),
        lambda body: "/Script/Demo.Aim(TraceResult=(Index={Index},Serial=1))".format(
            **body["TraceResult"]
        ),
    ],
)
def test_equal_handles_inside_bytes_or_text_may_name_other_entities(wrap, tmp_path):
    held = wrap({"TraceResult": handle(10)})
    encoder = encode.modern if isinstance(held, bytes) else encode.plain_json
    client, server = (of(entity(1, a), entity(2, b)) | {"A": held} for a, b in ((10, 20), (20, 10)))
    assert errors(diff(tmp_path, encoder(client), encoder(server), *HANDLE)) == [
        ("changed", "A.TraceResult", 1, 2)
    ]


def test_a_larger_struct_that_ends_like_a_handle_is_none(tmp_path):
    client, server = (
        encode.modern(of(entity(1, index)) | {"Slot": {"Count": 1} | handle(index)})
        for index in (10, 20)
    )
    assert errors(diff(tmp_path, client, server, *HANDLE)) == [("changed", "Slot.Index", 10, 20)]


def test_a_handle_may_name_an_entity_that_has_no_id(tmp_path):
    def payload(first, aim):
        arrows = [entity(-1, first + number, hp=number) for number in (1, 2)]
        return of(entity(5, first, target=first + aim), *arrows[:: -1 if first == 10 else 1])

    assert errors(diff(tmp_path, payload(10, 1), payload(20, 1), *HANDLE)) == []
    assert len(errors(diff(tmp_path, payload(10, 2), payload(20, 1), *HANDLE))) == 1


@pytest.mark.parametrize(
    ("pattern", "words"),
    [
        ("Entities[*].Handel", "Entities[*].Handel matches nothing"),
        ("Units[*].Handle", "Units[*].Handle matches nothing"),
        ("Handle", "as in Entities[*].Handle"),
        ("Entities[*].Fragments", "a struct of two integers"),
        ("Entities[*].Fragments[*].TraceResult", "entity 1 and entity 2 have the same handle"),
    ],
)
def test_a_wrong_handle_is_an_error(pattern, words, tmp_path):
    file = write(tmp_path / "both/1.json", of(entity(1, 1, target=2), entity(2, 2, target=2)))
    refused(run("diff", file, file, "--handle", pattern), words)
    refused(run("timeline", file.parent, file.parent, "--handle", pattern), words)


def test_a_world_with_no_entities_yet(tmp_path):
    assert diff(tmp_path, of(), of(), *HANDLE).code == 0


@pytest.mark.parametrize("encoder", [encode.plain_json, encode.modern])
@pytest.mark.parametrize(
    ("ours", "theirs", "bits", "hidden"),
    [(0x11, 0x21, [], 1), (0x13, 0x21, [0x02], 0), (1, 1, [], 0), (0x10 - 2**31, 0, [2**31], 0)],
)
def test_hidden_bits(encoder, ours, theirs, bits, hidden, tmp_path):
    client, server = (
        encoder(of(entity(1, 1, fragment("F", Flags=flags)))) for flags in (ours, theirs)
    )
    result = configured(tmp_path, '[ignore_bits]\n"**.Flags" = 0x30', client, server)
    assert ([found["bits"] for found in result.findings], result.summary["hidden"]) == (
        bits,
        hidden,
    )


def test_hidden_bits_of_a_member_that_is_left_out(tmp_path):
    def found(flags):
        client, server = (
            of(entity(1, 1, fragment("F", **members))) for members in ({"Flags": flags}, {})
        )
        return configured(tmp_path, '[ignore_bits]\n"**.Flags" = 0x30', client, server).rules

    assert (found(0x10), found(0x11)) == ([], ["only-on-client"])


def test_ignored_fragments_and_orders_are_counted(tmp_path):
    config = 'ignore = ["Entities[*].Fragments[_structType=*Tag]", "**[_structType=Look]"]\n'
    config += 'ignore_order = "Entities"\n[ignore_bits]\n"**.Flag" = 1'
    client = of(entity(2, 2, fragment("Look", LOD=1)), entity(1, 1, fragment("ShownTag")))
    server = of(entity(1, 1, fragment("Tagged")), entity(2, 2, fragment("Look", LOD=2)))
    result = configured(tmp_path, config, encode.modern(client), encode.modern(server))
    assert (result.places, result.summary["hidden"]) == (
        [("only-on-server", at(1, "Tagged]")), ("unused-ignore", "")],
        3,
    )


@pytest.mark.parametrize(
    "config", ["handle = 3", "[ignore_bits]\nA = -1", '[ignore_bits]\nA = "1"']
)
def test_a_wrong_setting(config, tmp_path):
    refused(configured(tmp_path, config, {}, {}), "mbsnap.toml", "must be")


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("trim", [dict, sparse], ids=["whole", "sparse"])
def test_every_format_finds_the_same_wrong_targets(trim, seed, tmp_path):
    rng, payload = random.Random(seed), world(60, seed)
    changed, expected = copy.deepcopy(payload), set()
    for unit in rng.sample(changed["Entities"], 5):
        tracing = find_fragment(unit, "Tracing")
        was = tracing["TraceResult"]["Index"]
        tracing["TraceResult"] = handle(was % 60 + 1)
        expected.add((at(unit["UniqueID"], "Tracing.TraceResult"), was % 60))
    client, server = trim(as_peer(changed, 2)), trim(as_peer(payload, 1))
    flags = *HANDLE, "--ignore", "**[_structType=Visualizing]"
    for encoder in (encode.packed, encode.legacy, encode.modern):
        found = errors(diff(tmp_path, encoder(client), encoder(server), *flags))
        assert {(path, ours) for _, path, ours, _ in found} == expected


def test_the_python_api_takes_a_path_as_key(tmp_path):
    client, server = of(entity(2, 2), entity(1, 1)), of(entity(1, 1), entity(2, 2))
    files = write(tmp_path / "client", client), write(tmp_path / "server", server)
    report = mbsnap.diff(*files, keys={"Entities": "Handle.Index"})
    assert [found.rule for found in report.findings] == ["reordered"]


def test_inspect_gives_a_world_on_one_screen(tmp_path):
    payload = world(600, tasks=30)
    file = write(tmp_path / "world", encode.modern(payload))
    lines = run("inspect", file).out.splitlines()
    assert len(lines) <= 36 and max(map(len, lines[1:])) <= 80
    assert lines[2].startswith("600 entities, 30 tasks")
    rows = {row["type"]: row for row in check("inspect", file).report["fragments"]}
    dying = sum("DyingTag" in str(unit) for unit in payload["Entities"])
    team = Tagged(new_tags=True).struct("InstancedStruct", fragment("Team", index=0))
    assert (rows["DyingTag"]["count"], rows["Team"]["bytes"]) == (dying, 600 * len(team))


@pytest.mark.parametrize("count", [3, 40])
@pytest.mark.parametrize("encoder", [encode.modern, encode.packed])
def test_sizes(encoder, count, tmp_path):
    payload = of(*(entity(uid, 1, fragment("Naming", Motto="x" * 500)) for uid in range(count)))
    sizes = check("inspect", write(tmp_path / "w", encoder(payload)), "--sizes").report["sizes"]
    size = len(encoder({"Motto": "x" * 500})) - len(encoder({}))
    if encoder is encode.modern:
        size += 4  # the fragment's size comes first
    assert [row["member"] for row in sizes[:2]] == ["Entities", "Entities[*].Fragments"]
    assert sizes[2] == {
        "member": "Entities[*].Fragments[_structType=Naming].Motto",
        "count": count,
        "bytes": count * size,
    }


def test_an_agent_beside_its_entity_and_several_paths(tmp_path):
    payload = of(entity(4, 1), entity(5, 2)) | {"Tick": 3, "TaskRecords": [task(9, [agent(4)])]}
    file = write(tmp_path / "world", encode.modern(payload))

    def paths(*flags):
        return [match["path"] for match in check("inspect", file, *flags).report["matches"]]

    agent_path = "TaskRecords[MyTaskID=9].TrackedAgents[UniqueID=4]"
    assert paths("--agent", 4) == [agent_path, "Entities[UniqueID=4]"]
    assert paths("--agent", 5, "--path", "Handle") == ["Entities[UniqueID=5].Handle"]
    assert paths("--path", "Tick", "--path", at(5, "Vitals.Hp")) == ["Tick", at(5, "Vitals.Hp")]
    refused(run("inspect", file, "--agent", 6), "no entity has that id")


def test_reconnect_on_entities_alone(tmp_path):
    before = write(tmp_path / "before", of(entity(1, 1, target=2), entity(2, 2), entity(3, 3)))
    rebuilt = of(entity(1, 7, target=8), entity(2, 8), entity(3, 9))
    assert run("reconnect", before, write(tmp_path / "after", rebuilt), *HANDLE).code == 0
    lossy = write(tmp_path / "after", of(entity(1, 7, target=8, hp=0), entity(2, 8, hp=0)))
    result = check("reconnect", before, lossy, *HANDLE)
    assert [entry[:2] for entry in errors(result)] == [
        ("changed", at(1, "Vitals.Hp")),
        ("changed", at(2, "Vitals.Hp")),
        ("only-on-server", "Entities[UniqueID=3]"),
    ]
    assert [entry["id"] for entry in result.summary["diagnosis"]] == ["member-at-default"]


def test_a_default_id_that_is_left_out(tmp_path):
    header = HEADER + "USTRUCT() struct FDeterminism { UPROPERTY() int32 UniqueID = 0; };"
    client, server = (of(entity(0, 1, hp=hp), entity(1, 2)) for hp in (1, 2))
    for side in (client, server):
        del side["Entities"][0]["Fragments"][0]["UniqueID"]
    result = diff(
        tmp_path, encode.modern(client), encode.modern(server), *schema_of(tmp_path, header)
    )
    assert result.places == [("changed", at(0, "Vitals.Hp"))]


@pytest.mark.parametrize("encoder", [encode.plain_json, encode.modern])
def test_a_struct_with_only_an_index_is_no_handle(encoder, tmp_path):
    client, server = (
        encoder(of(entity(1, n, fragment("Side", Team={"index": n})))) for n in (1, 2)
    )
    assert errors(diff(tmp_path, client, server, *HANDLE)) == [
        ("changed", at(1, "Side.Team.index"), 1, 2)
    ]


def test_equal_entities_without_an_id_are_interchangeable(tmp_path):
    def payload(first, second):
        return of(
            entity(1, 1, target=first), entity(2, 2, target=second), entity(-1, 8), entity(-1, 9)
        )

    assert diff(tmp_path, payload(8, 9), payload(9, 8), *HANDLE).findings == []


def test_an_ignored_tag_in_a_list_that_the_other_side_leaves_out(tmp_path):
    client = of(entity(1, 1) | {"Tags": [fragment("SeenTag"), fragment("DeadTag")]})
    result = diff(tmp_path, client, of(entity(1, 1)), "--ignore", "**[_structType=SeenTag]")
    assert result.places == [("only-on-client", "Entities[UniqueID=1].Tags[_structType=DeadTag]")]


def test_entities_are_one_target_only_when_equal_in_every_bit(tmp_path):
    def arrows(target, *rest):
        """Return an arrow without an id for each list of fragments, and a unit aimed at one."""
        return of(
            *(entity(None, at + 1, *parts) for at, parts in enumerate(rest)),
            entity(5, 9, target=target),
        )

    def code(*rest):
        sides = (encode.modern(arrows(target, *rest)) for target in (1, 2))
        return diff(tmp_path, *sides, *HANDLE).code

    def flying(x=1e-7, name="a", aim=0):
        return [fragment("Flying", X=x, Name=name, TraceResult=handle(aim))]

    assert code(flying(), flying()) == 0
    assert code(flying(), flying(x=2e-7)) == code(flying(x=0.0), flying(x=-0.0)) == 1
    assert code(flying(), flying(name="A")) == 1
    assert code(flying(aim=3), flying(aim=4), flying(x=1.0), flying(x=2.0)) == 1


@pytest.mark.parametrize("encoder", ENCODERS)
@pytest.mark.parametrize("own", [(0, 2), (2, 0)])
@pytest.mark.parametrize("is_sparse", [False, True])
def test_a_handle_that_an_entity_owns_is_never_unset(encoder, own, is_sparse, tmp_path):
    def pair(numbers):
        named = dict(zip(("Index", "Serial"), numbers, strict=True))
        return {name: number for name, number in named.items() if number or not is_sparse}

    def peer(first, second, target):
        """Return entities 7 and 8 with these own handles, which both aim at `target`."""
        handles = {7: first, 8: second}
        return encoder(
            of(
                *(
                    {"UniqueID": uid, "Handle": pair(numbers), "TraceResult": pair(target)}
                    for uid, numbers in handles.items()
                )
            )
        )

    def targets(client, server):
        return [error[2:] for error in errors(diff(tmp_path, client, server, *HANDLE))]

    assert targets(peer(own, (5, 5), own), peer((4, 4), (5, 5), (4, 4))) == []
    assert targets(peer(own, (5, 5), (0, 0)), peer(own, (5, 5), own)) == [(None, 7)] * 2
    assert targets(peer(own, (5, 5), own), peer((5, 5), own, own)) == [(7, 8)] * 2


def test_the_configs_handle_may_match_nothing(tmp_path):
    config, files = 'handle = "Entities[*].Handle"', ({"T": handle(1)}, {"T": handle(2)})
    assert configured(tmp_path, config, *files).rules == ["changed", "unused-handle"]
    assert configured(tmp_path, config, *files, *HANDLE).code == 2


@pytest.mark.parametrize("encoder", ENCODERS)
@pytest.mark.parametrize("order", [[3, 1, 2], [2, 1, 3], [3, 2, 1]])
def test_a_permutation_is_one_difference(encoder, order, tmp_path):
    result = diff(tmp_path, encoder({"near": order}), encoder({"near": [1, 2, 3]}))
    assert errors(result) == [("changed", "near", order, [1, 2, 3])]
    assert "the same items in another order" in result.findings[0]["message"]


@pytest.mark.parametrize("items", [[1, 2, 3], ["a", "b", "c"]])
@pytest.mark.parametrize(
    ("patterns", "code"), [(["L"], 0), (["L[*]"], 0), (["L[0]", "L[1]"], 0), (["L[0]", "L[2]"], 1)]
)
def test_ignoring_the_displaced_items_hides_a_permutation(items, patterns, code, tmp_path):
    swapped, flags = [items[1], items[0], items[2]], (f"--ignore={pattern}" for pattern in patterns)
    assert diff(tmp_path, {"L": swapped}, {"L": items}, *flags).code == code


def test_a_key_that_applies_at_two_depths(tmp_path):
    def army(heat):
        parts = [fragment("Gun", Name="left", Heat=heat), fragment("Shield", Name="right")]
        return encode.modern({"Units": [{"Name": f"u{at}", "Parts": parts} for at in range(20)]})

    paths = [
        found["path"] for found in diff(tmp_path, army(1), army(2), "--key", "**=Name").findings
    ]
    assert paths == [f"Units[Name=u{at}].Parts[Name=left].Heat" for at in range(20)]


def test_a_key_for_the_root(tmp_path):
    client, server = [{"Tick": 2, "Crc": 5}], [{"Tick": 1, "Crc": 3}, {"Tick": 2, "Crc": 4}]
    assert diff(tmp_path, client, server, "--key", "$=Tick").places == [
        ("changed", "[Tick=2].Crc"),
        ("only-on-server", "[Tick=1]"),
    ]
    assert diff(tmp_path, client, server[1:], "--ignore", "$[*].Crc").findings == []

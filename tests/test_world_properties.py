"""Seeded properties of worlds. They call the Python API, since each tries many files."""

import copy
import math
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mbsnap
from mbsnap.formats.document import ReadOptions
from mbsnap.inputs.loading import read_snapshot
from mbsnap.settings.run import Settings
from synthetic import encode
from synthetic.battle import next_f32
from synthetic.world import HEADER, find_fragment, fragment, sparse, world
from tests.support import both_ways, schema_of

WAYS = {"lazy": ReadOptions(lazy_from=0), "tables": ReadOptions()}
BINARY = [encode.legacy, encode.modern, encode.gvas, encode.Tagged(real="f").body]
encoders = st.sampled_from(list(encode.ENCODERS.values()))
worlds = st.builds(world, st.integers(18, 50), st.integers(0, 99), st.sampled_from([0, 2]))
trims = st.sampled_from([dict, sparse])
seeds = st.builds(random.Random, st.integers(0, 1 << 30))


@pytest.fixture(scope="module")
def schema(tmp_path_factory):
    return str(schema_of(tmp_path_factory.mktemp("world"), HEADER)[1])


def disturbed(payload, rng):
    """With a few kinds of fault, each in one entity or in most."""
    payload = copy.deepcopy(payload)
    entities = payload["Entities"]
    faults = [
        lambda one: (health := find_fragment(one, "Health")).update(
            Current=next_f32(health["Current"])
        ),
        lambda one: find_fragment(one, "Health").update(Current=rng.choice([0.0, -0.0, math.nan])),
        lambda one: find_fragment(one, "Locating")["Location"].update(X=1.5, Y=-0.0),
        lambda one: (moving := find_fragment(one, "Moving")).update(
            bMovingToGoal=not moving["bMovingToGoal"]
        ),
        lambda one: find_fragment(one, "Naming").update(Callsign=rng.choice(["", "战", "Scout 1"])),
        lambda one: find_fragment(one, "Debuffing")["Stacks"].insert(0, 77),
        lambda one: find_fragment(one, "Team").update(index=1.0),
        lambda one: one["Fragments"].append(fragment("Burning", Heat=3)),
        lambda one: one["Fragments"].reverse(),
        lambda one: one["Handle"].update(Serial=2),
        lambda one: one.update(UniqueID=one["UniqueID"] + 1),
    ]
    for fault in rng.sample(faults, rng.randrange(1, 4)):
        for entity in entities[2:] if rng.random() < 0.4 else [rng.choice(entities)]:
            fault(entity)
    if rng.random() < 0.2:
        rng.shuffle(entities)
    return payload


def read(data, way, schema=None):
    return read_snapshot("file", Settings(schema_file=schema, reading=WAYS[way]), data)


def test_fragments_become_tables():
    groups = read(encode.modern(world(50)), "tables").root.group.walk()
    assert "/Script/Demo.Health" in {
        getattr(one.sample, "struct_type", None) for one in groups if one.batch.is_uniform
    }


@settings(max_examples=12)
@given(worlds, trims, encoders, st.data(), seeds)
def test_every_way_of_reading_gives_the_same_findings(schema, server, trim, encoder, data, rng):
    client = encoder(trim(disturbed(server, rng)))
    server = data.draw(st.just(encoder) | encoders)(trim(server))
    typed = data.draw(st.sampled_from([None, schema]))

    def findings(way):
        ours, theirs = read(client, way, typed), read(server, way, typed)
        faults = mbsnap.validate(ours).findings if ours.task_lists else []
        return repr([mbsnap.diff(ours, theirs).findings, faults, ours.to_python()])

    fast, plain = both_ways(lambda: findings("tables"))
    assert findings("lazy") == fast == plain


@settings(max_examples=10)
@given(worlds, st.sampled_from(BINARY[:3]), seeds)
def test_binary_shortcuts_find_what_json_finds(schema, server, encoder, rng):
    """JSON against binary can skip nothing by its bytes."""
    client, theirs = disturbed(server, rng), read(encoder(server), "lazy", schema)

    def places(data):
        found = mbsnap.diff(read(data, "lazy", schema), theirs).findings
        return [(one.rule, one.path) for one in found if one.rule != "type-differs"]

    assert places(encoder(client)) == places(encode.plain_json(client))


@settings(max_examples=16)
@given(worlds, trims, st.sampled_from(BINARY), seeds)
def test_the_encoder_writes_what_was_read(payload, trim, encoder, rng):
    data = encoder(trim(disturbed(payload, rng)))
    root = read(data, "tables").document.value
    assert root.codec.write(root) == data[root.start : root.end]

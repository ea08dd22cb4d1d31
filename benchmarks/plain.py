"""The plain scripts that speed.py measures mbsnap against: `plain.py WORK FILE...`."""

import sys


def read(file):
    with open(file, "rb") as stream:
        return stream.read()


def decode(file):
    if file.endswith(".msgpack"):
        import msgpack

        return msgpack.unpackb(read(file))
    import json

    return json.loads(read(file))


def floor(*files):
    return [decode(file) for file in files]


def read_all(*files):
    return [read(file) for file in files]


def with_jsonschema(schema, file):
    from jsonschema import Draft202012Validator

    tasks = {"type": "array", "items": {"$ref": "#/$defs/FAgentTaskSnapshotRecord"}}
    Draft202012Validator(decode(schema) | {"properties": {"TaskRecords": tasks}}).validate(
        decode(file)
    )


def with_deepdiff(client, server):
    from deepdiff import DeepDiff

    assert DeepDiff(decode(client), decode(server))


def with_palworld(file):
    from palworld_save_tools.gvas import GvasFile

    assert GvasFile.read(read(file)).properties


def read_frames(last, *folders):
    for frame in range(int(last) + 1):
        for folder in folders:
            read(f"{folder}/{frame}.bin")


def find_all(pattern, *files):
    import re

    return [re.findall(pattern, read(file).decode()) for file in files]


def import_typer_and_rich():
    import rich.console  # noqa: F401
    import typer  # noqa: F401


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])

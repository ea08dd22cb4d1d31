"""Builds programs on the stand-ins for Unreal, and reads what they write."""

import json
import os
import re

from tests.recordings.game import compiled
from tests.support import ROOT, run

MODULE = ROOT / "recorder/Source/Mbsnap"
STAND_INS = ROOT / "tests/data/unreal_stand_ins"
PLUGIN_MANUAL = (ROOT / "docs/unreal.md").read_text("utf-8")
SOURCES = sorted(MODULE.glob("Private/*.cpp"))
# The engine has C++20 and does not warn of conversions. The stand-ins' properties need RTTI.
AS_THE_ENGINE = "-std=c++20", "-frtti", "-Wno-conversion", "-Wno-pedantic", f"-I{MODULE}/Public"
FRAGMENT = "Entities[UniqueID={}].Fragments[_structType={}]"


def compiled_with_example(factory, source, page, header, *flags):
    """Return a program of the stand-ins, which includes a page's first example as `header`."""
    example = re.search(r"```cpp\n(#include.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    # The workers of a run share one program, if they compile it with the same flags.
    base = factory.getbasetemp()
    folder = base.parent if os.environ.get("PYTEST_XDIST_WORKER") else base
    own = factory.mktemp("example") / header
    own.write_text(example[1])
    own.replace(folder / header)
    includes = f"-I{STAND_INS}", f"-I{folder}"
    return compiled(factory, STAND_INS / source, *AS_THE_ENGINE, *includes, *flags)


def read(file):
    """Return the contents of a dump, or of a frame such as FILE@TICK, as plain data."""
    result = run("convert", file)
    assert result.code == 0, result.err
    return json.loads(result.data)


def fragments(frame):
    """Return a frame's fragments by id and short type name, without their undescribed bytes."""
    return {
        entity["UniqueID"]: {
            part["_structType"].split(".")[-1]: {
                name: value for name, value in part.items() if not name.startswith("_")
            }
            for part in entity["Fragments"]
        }
        for entity in frame["Entities"]
    }


def paths(result):
    """Return the path of each finding of a command."""
    return [finding["path"] for finding in result.findings]

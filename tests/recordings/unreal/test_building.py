"""What can be known without an engine of whether the plugin builds and packages."""

import configparser
import json
import re
import shutil
import subprocess

import pytest

from tests.recordings.unreal.plugin import MODULE, SOURCES, STAND_INS
from tests.support import ROOT

RULES = (MODULE / "Mbsnap.Build.cs").read_text("utf-8")
pytestmark = pytest.mark.usefixtures("match_program")  # which skips them without g++


def compile_alone(source, *flags, plugin=ROOT / "recorder", engine=STAND_INS):
    """Return g++'s complaints about one file of the plugin, or "" if it has none."""
    folders = plugin, plugin / "Source/Mbsnap/Public", engine
    strict = "-std=c++20", "-Wall", "-Wextra", "-Wshadow", "-Wundef", "-fsyntax-only"
    command = "g++", *strict, *flags, *(f"-I{folder}" for folder in folders), source
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stderr or done.returncode == 0
    return done.stderr


@pytest.mark.parametrize("source", SOURCES, ids=lambda source: source.name)
def test_each_file_compiles_by_itself_for_the_editor_of_5_6(source):
    """The program that the other tests run is a unity build for a packaged game of 5.8."""
    assert compile_alone(source, "-DENGINE_MINOR_VERSION=6", "-DIS_MONOLITHIC=0") == ""


def test_the_branch_for_5_7_compiles():
    [source] = [file for file in SOURCES if "UE_VERSION_OLDER_THAN" in file.read_text()]
    assert compile_alone(source, "-DENGINE_MINOR_VERSION=7") == ""


def test_an_older_engine_is_told_which_it_needs():
    frames = MODULE / "Private/MbsnapFrames.cpp"
    assert "needs Unreal 5.6" in compile_alone(frames, "-DENGINE_MINOR_VERSION=5", "-Wfatal-errors")


def test_the_task_header_is_found_under_tasks_first_and_then_bare(tmp_path):
    engine = shutil.copytree(STAND_INS, tmp_path / "engine")
    bare, user = engine / "MassBattleBPTaskSnapshot.h", tmp_path / "User.cpp"
    user.write_text('#include "MbsnapDump.h"\n')
    bare.write_text("#error another header of that name\n")
    assert compile_alone(user, engine=engine) == ""
    (engine / "Tasks" / bare.name).replace(bare)
    assert compile_alone(user, engine=engine) == ""


def test_a_packaged_plugin_has_every_file_that_it_includes(tmp_path):
    """BuildPlugin keeps Source, and whatever the filter lists."""
    shutil.copytree(ROOT / "recorder/Source", tmp_path / "Source")
    listed = configparser.ConfigParser(allow_no_value=True)
    listed.optionxform = str
    listed.read(ROOT / "recorder/Config/FilterPlugin.ini")
    for file in listed["FilterPlugin"]:
        shutil.copy(f"{ROOT}/recorder{file}", f"{tmp_path}{file}")
    source = tmp_path / "Source/Mbsnap/Private/MbsnapTexts.cpp"
    assert compile_alone(source, plugin=tmp_path) == ""


def test_the_descriptor_names_the_module_and_the_plugins_that_it_depends_on():
    descriptor = json.loads((ROOT / "recorder/Mbsnap.uplugin").read_bytes())
    [module] = descriptor["Modules"]
    assert module["Name"] == MODULE.name and f"class {MODULE.name} : ModuleRules" in RULES
    plugins = {plugin["Name"] for plugin in descriptor["Plugins"]}
    assert plugins == {"MassAPI", "MassBattle"} and plugins < set(re.findall(r'"(\w+)"', RULES))

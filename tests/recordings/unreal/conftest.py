import os
import subprocess

import pytest

from tests.recordings.game import SANITIZED
from tests.recordings.unreal.plugin import SOURCES, compiled_with_example


@pytest.fixture(scope="session")
def match_program(tmp_path_factory):
    """Return Match.cpp as a program. The plugin is one unit with it, as in a unity build."""
    plugin = [f"-include{source}" for source in SOURCES]
    example = "unreal.md", "PluginExample.h"
    return compiled_with_example(tmp_path_factory, "Match.cpp", *example, *plugin, *SANITIZED, "-g")


@pytest.fixture
def match(match_program, tmp_path):
    """Return a function that runs a peer of Match.cpp, whose log is its standard error.

    Its keywords set the stand-ins' variables, such as COMMAND_LINE.
    """

    def match(actions, peer="Server", must_pass=True, **variables):
        command = match_program, peer, *actions.split()
        settings = os.environ | {"MATCH": "Duel"} | variables
        done = subprocess.run(command, cwd=tmp_path, env=settings, capture_output=True, text=True)
        assert done.returncode == 0 or not must_pass, done.stderr
        return done

    return match


@pytest.fixture
def recordings(tmp_path):
    return tmp_path / "Saved/Recordings/Duel"


@pytest.fixture
def hunt(match, recordings):
    """Return a function that records both peers, and gives the arguments that compare them."""

    def hunt(actions, before="", **variables):
        for peer in ("Client", "Server"):
            match(f"start {before} step record {actions}", peer, **variables)
        return "timeline", recordings

    return hunt

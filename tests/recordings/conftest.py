import pytest

from tests.recordings.game import SANITIZED, TYPES, compiled, frame, play


@pytest.fixture(scope="session")
def program(tmp_path_factory):
    return compiled(tmp_path_factory, "tests/recordings/game.cpp", *SANITIZED, "-llz4", "-lz")


@pytest.fixture
def record(program, tmp_path):
    """Records a list of worlds from tick 0, and flushes."""

    def record(name, worlds, keep=0, types=TYPES, first=0, more=()):
        lines = [line for at, one in enumerate(worlds, first) for line in frame(at, one, "", types)]
        play(
            program,
            file := tmp_path / f"{name}.mbrec",
            [*more, *lines, "flush"],
            keep=keep,
            types=types,
        )
        return file

    return record

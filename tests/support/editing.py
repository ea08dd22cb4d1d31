"""Runs edit and convert --like, which must succeed."""

from tests.support import check, run, write


def edited(folder, old, *flags):
    result = check("edit", write(folder / "old", old), "-o", folder / "new", "--force", *flags)
    assert result.code == 0, result.err
    return result, (folder / "new").read_bytes()


def like(folder, old, new, *flags):
    files = write(folder / "edited.json", new), "--like", write(folder / "old", old)
    result = run("convert", *files, *flags)
    assert result.code == 0, result.err
    return result.data

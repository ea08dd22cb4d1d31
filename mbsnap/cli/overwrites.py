"""Keeps --report from replacing a file that the command works on."""

import os
import re
import sys

from mbsnap.errors import MbsnapError
from mbsnap.files import read_file, real_path

_OUR_JSON = re.compile(rb'\s*\{\s*"report_version"')


def refuse_inputs(reports: list[tuple[str, str]], checked: list[str]) -> None:
    """`checked` are the files that were read. Any word of the command line may name another."""
    if not reports:
        return
    words = (re.sub(r"^--\w+=|^-o(?=.)", "", word) for word in sys.argv[2:])
    named = {real_path(word) for word in [*words, *checked] if word}
    targets = [real_path(file) for _, file in reports]
    for (_, file), target in zip(reports, targets, strict=True):
        if targets.count(target) > 1:
            raise MbsnapError("two --report options name this file", file)
        if not os.path.isfile(file) or _OUR_JSON.match(data := read_file(file)):
            continue
        inside = target.startswith(tuple(os.path.join(folder, "") for folder in named))
        if target in named or (inside and _is_snapshot(data)):
            raise MbsnapError("--report would overwrite this input; name another file", file)


def _is_snapshot(data: bytes) -> bool:
    from mbsnap.formats.detect import read_document
    from mbsnap.formats.document import ReadOptions

    try:
        read_document("", ReadOptions(), data)
    except MbsnapError:
        return False
    return True

"""Ends a comparison: its findings, what it could not see, and the patterns that did nothing."""

from collections.abc import Callable, Iterator
from functools import cache, partial

from mbsnap.comparison.comparer import Comparer
from mbsnap.comparison.evidence import locate
from mbsnap.comparison.log import DifferenceLog
from mbsnap.findings import Finding, finding
from mbsnap.formats.document import TITLES, Document
from mbsnap.results.base import UNCHECKED, DiffResult
from mbsnap.snapshot import Snapshot
from mbsnap.unreflected import unreflected_caveats
from mbsnap.values.batches import FIRST_FEW
from mbsnap.values.paths import ROOT, Pattern, split
from mbsnap.values.selection import full_path, selects_any
from mbsnap.values.word_search import may_hold_word
from mbsnap.wording import plural

_Test = Callable[[Pattern], bool]
_CAVEATS = {"lossy-input", "pie-prefix", "locations-refilled", *UNCHECKED}


def is_caveat(found: Finding) -> bool:
    """Whether it says how far a comparison can be trusted, and not that state differs."""
    is_tasks_alone = found.rule == "task-array-differs" and found.severity == "note"
    return found.rule in _CAVEATS or found.rule.startswith("unused-") or is_tasks_alone


def conclude(comparer: Comparer, command: str) -> DiffResult:
    log, sides = comparer.log, (comparer.client, comparer.server)
    comparer.settle()
    _compare_trailers(log, *(side.document for side in sides))
    caveats = [
        *dict.fromkeys(one for side in sides for one in side.caveats()),
        *unreflected_caveats(*sides),
    ]
    rounded = [side.file for side in sides if side.document.has_text_structs()]
    if rounded or comparer.met_rounded:
        files = " and ".join(dict.fromkeys(rounded)) or "the input"
        caveats.append("some values are rounded text; structs have six decimals")
        log.report(
            "lossy-input", (), f"values in {files} are rounded text, which hides drift; dump binary"
        )
    findings = [
        *log.finish(),
        *(one for side in sides for one in side.unread()),
        *_unused(comparer),
    ]
    return DiffResult(
        command,
        findings,
        [comparer.client.file],
        log.hidden,
        caveats,
        dangling_handles=log.dangling,
    )


def _compare_trailers(log: DifferenceLog, client: Document, server: Document) -> None:
    """An object's body ends in zeros that a struct's lacks, so those alone are no difference."""
    a, b = client.trailer, server.trailer
    if a == b or not (any(a) or any(b)):
        return
    if client.source.records_types and server.source.records_types:
        message = f"the {len(a):,} and {len(b):,} bytes after the properties differ"
        log.report("trailer-differs", (), message, evidence=locate(a, b)[1])
        return
    binary, other = (client, server) if a else (server, client)
    if not binary.has_second_body:  # which has a finding of its own
        message = (
            f"{binary.file} has {plural(len(a or b), 'byte')} after its properties, which "
            f"{TITLES[other.source.format]} cannot hold; compare two binary files"
        )
        log.report("not-compared", (), message)


def _unused(comparer: Comparer) -> Iterator[Finding]:
    """The patterns that name nothing in either file: most likely typing errors."""
    used, file, settings = comparer.log.excuses.used, comparer.client.file, comparer.settings
    may_hold = cache(partial(_may_hold, snapshot=comparer.server))
    names_something = partial(_names_something, comparer=comparer, server_may_hold=may_hold)
    for pattern in (*settings.ignore, *settings.any_order, *dict(settings.bits)):
        if pattern.text not in (*used, ROOT) and not names_something(pattern):
            hint = _hint(pattern, comparer.server, may_hold)
            yield finding(
                "unused-ignore",
                file,
                "",
                f"the ignore pattern {pattern.text} matches nothing{hint}",
                pattern=pattern.text,
            )
    for pattern in comparer.idle_handles:
        message = f"the handle {pattern.text} matches nothing"
        yield finding("unused-handle", file, "", message, pattern=pattern.text)
    for pattern, member in settings.keys:
        items = Pattern(f"{pattern.text.removesuffix('[*]')}[*]{''.join(split(member))}")
        if f"{pattern.text}={member}" not in used and not names_something(items):
            message = f"no list at {pattern.text} has items with a member {member}"
            yield finding("unused-key", file, "", message, pattern=f"{pattern.text}={member}")


def _hint(pattern: Pattern, snapshot: Snapshot, may_hold: _Test) -> str:
    if may_hold(pattern) and (path := full_path(snapshot.root.group, pattern.steps)):
        return f"; did you mean {path}?"
    return f"; **.{pattern.text} matches at any depth" if len(pattern.steps) == 1 else ""


def _names_something(pattern: Pattern, comparer: Comparer, server_may_hold: _Test) -> bool:
    sides = comparer.server, comparer.client
    if any(selects_any(side.root.group, pattern.steps, FIRST_FEW) for side in sides):
        return True
    if not comparer.log.unopened and not server_may_hold(pattern):
        return False  # a name that only the client has would have been without a partner
    return any(
        _may_hold(pattern, side) and selects_any(side.root.group, pattern.steps) for side in sides
    )


def _may_hold(pattern: Pattern, snapshot: Snapshot) -> bool:
    """A file that has not been opened whole is spared that when it lacks a name in the pattern."""
    if snapshot.document.is_checked:
        return True
    names = (word for word in reversed(pattern.words) if not snapshot.schema.may_imply(word))
    return all(may_hold_word(snapshot.document.value, [word]) for word in names)

"""Ends a comparison: its findings, what it could not see, and the patterns that did nothing."""

from collections.abc import Iterator, Sequence

from mbsnap.comparison.comparer import Comparer
from mbsnap.findings import Finding, Report, finding
from mbsnap.snapshot import Snapshot
from mbsnap.values.batches import FIRST_FEW
from mbsnap.values.paths import Pattern
from mbsnap.values.selection import mentions, selects_any

# These say how far a comparison can be trusted, or how the files were made; not that state differs.
CAVEAT_RULES = {"lossy-input", "pie-prefix", "locations-refilled", "unused-ignore", "unused-key"}


def conclude(comparer: Comparer, command: str) -> Report:
    log, sides = comparer.log, (comparer.client, comparer.server)
    comparer.settle()
    trailers = [side.document.trailer for side in sides]
    if all(trailers) and trailers[0] != trailers[1]:
        sizes = " and ".join(f"{len(trailer):,}" for trailer in trailers)
        log.report("trailer-differs", (), f"the {sizes} bytes after the properties differ")
    caveats = list(dict.fromkeys(caveat for side in sides for caveat in side.caveats()))
    rounded = [side.file for side in sides if side.document.has_text_structs()]
    if rounded or comparer.met_rounded:
        files = " and ".join(dict.fromkeys(rounded)) or "the input"
        caveats.append("some values are rounded text; structs have six decimals")
        log.report(
            "lossy-input", (), f"values in {files} are rounded text, which hides drift; dump binary"
        )
    findings = [*log.finish(), *_unused(comparer)]
    return Report(command, findings, log.hidden, {"caveats": caveats}, [comparer.client.file])


def _unused(comparer: Comparer) -> Iterator[Finding]:
    """The patterns that name nothing in either file: most likely typing errors."""
    sides, used, file = (comparer.server, comparer.client), comparer.log.used, comparer.client.file
    for pattern in comparer.settings.ignore:
        if pattern.text not in used and not _names_something(pattern, sides):
            hint = f"; **.{pattern.text} matches at any depth" if len(pattern.steps) == 1 else ""
            yield finding(
                "unused-ignore",
                file,
                "",
                f"the ignore pattern {pattern.text} matches nothing{hint}",
            )
    for pattern, member in comparer.settings.keys:
        items = Pattern(f"{pattern.text.removesuffix('[*]')}[*]").extended(member)
        if f"{pattern.text}={member}" not in used and not _names_something(items, sides):
            message = f"no list at {pattern.text} has items with a member {member}"
            yield finding("unused-key", file, "", message)


def _names_something(pattern: Pattern, sides: Sequence[Snapshot]) -> bool:
    if any(selects_any(side.root.group, pattern.steps, FIRST_FEW) for side in sides):
        return True
    return any(
        _may_hold(pattern, side) and selects_any(side.root.group, pattern.steps) for side in sides
    )


def _may_hold(pattern: Pattern, snapshot: Snapshot) -> bool:
    """A file that has not been opened whole is spared that when it lacks a name in the pattern."""
    if snapshot.document.is_checked:
        return True
    names = (word for word in reversed(pattern.words) if not snapshot.schema.may_imply(word))
    return all(mentions(snapshot.document.value, [word]) for word in names)

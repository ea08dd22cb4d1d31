"""diff: two files, several clients against a server, or two folders."""

import gc
import os
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from mbsnap.commands.batch import Progress, attempt, merge, run_each
from mbsnap.commands.inputs import in_natural_order, walk
from mbsnap.commands.loading import open_snapshot
from mbsnap.commands.settings import Settings
from mbsnap.comparison.comparer import Comparer
from mbsnap.comparison.diagnosis import diagnose
from mbsnap.comparison.report import conclude, is_caveat
from mbsnap.comparison.still import Opener
from mbsnap.errors import MbsnapError
from mbsnap.findings import Finding, Report, finding
from mbsnap.formats.document import LAZY_FROM
from mbsnap.massbattle.compare import compare_payloads
from mbsnap.massbattle.diagnosis import diagnose_battle
from mbsnap.snapshot import Snapshot

_ALWAYS_TRIED = 8  # groups. To try them all would take the square of the clients' number


def diff_files(client: str, server: str, settings: Settings) -> Report:
    return diff_snapshots(
        open_snapshot(client, settings, lazy_from=LAZY_FROM),
        open_snapshot(server, settings, lazy_from=LAZY_FROM),
        settings,
    )


def diff_snapshots(client: Snapshot, server: Snapshot, settings: Settings) -> Report:
    compare_payloads(comparer := Comparer(client, server, settings.comparison))
    report = conclude(comparer, "diff")
    diagnoses = [*diagnose(report.findings), *diagnose_battle(comparer, report.findings)]
    if comparer.pairer.keyed or comparer.pairer.met_fragments:
        from mbsnap.entities.diagnosis import diagnose_entities

        diagnoses[:0] = diagnose_entities(comparer, report.findings)
    report.facts["diagnosis"] = [one.as_object() for one in diagnoses]
    report.facts["server_file"] = server.file
    report.views["snapshots"] = lambda: [client, server]
    report.views["comparison"] = lambda: settings.comparison
    return report


def diff_peers(clients: Sequence[str], server_file: str, settings: Settings) -> Report:
    """Each client against the server, and which of them all agree."""
    server = open_snapshot(server_file, settings, lazy_from=LAZY_FROM)
    groups: list[tuple[Snapshot, list[str]]] = [(server, [server_file])]
    group_by_clue: dict[int, int] = {}
    differing: dict[str, Opener] = {}

    def read_again(file: str) -> list[Snapshot]:
        return [open_snapshot(file, settings, lazy_from=LAZY_FROM), server]

    def differences(report: Report) -> list[Finding]:
        return [one for one in settings.rated(report.findings) if not is_caveat(one)]

    def place(file: str) -> Report:
        gc.collect(0)  # the last client, unless it leads a group
        client = open_snapshot(file, settings, lazy_from=LAZY_FROM)
        report = diff_snapshots(client, server, settings)
        snapshots = report.views.pop("snapshots")
        if not (found := differences(report)):
            groups[0][1].append(file)
            return report
        # Holding every client would take memory, but a pipe can be read only once.
        is_file = file != "-" and os.path.isfile(file)
        differing[file] = partial(read_again, file) if is_file else snapshots
        # Its peers most likely have its bytes, or differ from the server just as it does.
        faults = frozenset((one.rule, one.steps, repr(one.details)) for one in found)
        clues = hash(client.source.data), hash(faults)
        likely = [group_by_clue[clue] for clue in clues if clue in group_by_clue]
        for number in sorted({*range(1, len(groups))[:_ALWAYS_TRIED], *likely}):
            if not differences(diff_snapshots(client, groups[number][0], settings)):
                break
        else:
            number = len(groups)
            groups.append((client, []))
        groups[number][1].append(file)
        group_by_clue.update(dict.fromkeys(clues, number))
        return report

    report = merge("diff", (attempt("diff", place, client) for client in clients))
    report.views = {
        "snapshots": lambda: [server],
        "clients": lambda: differing,
        "comparison": lambda: settings.comparison,
    }
    report.facts |= {"server_file": server_file, **_grouping([members for _, members in groups])}
    return report


def _grouping(groups: list[list[str]]) -> dict[str, Any]:
    """The odd one stands alone while all the others, at least two, agree."""
    alone = [group[0] for group in groups if len(group) == 1]
    return {"groups": groups, "odd_one": alone[0] if len(groups) == 2 and len(alone) == 1 else None}


def diff_folders(
    client: str, server: str, settings: Settings, jobs: int, progress: Progress
) -> Report:
    ours, theirs = (
        {os.path.relpath(file, folder): file for file in walk(folder, settings.exclude)}
        for folder in (client, server)
    )
    pairs = _take_pairs(ours, theirs)
    if not pairs:
        raise MbsnapError(
            f"no file is in both {client} and {server}, so there is nothing to compare"
        )
    pairs.sort(key=lambda pair: in_natural_order(pair[0]))
    report = run_each("diff", diff_files, pairs, settings, jobs, progress)
    for side, lone in (("client", ours), ("server", theirs)):
        message = f"this file is in the {side} folder only"
        report.findings += [finding(f"only-on-{side}", file, "", message) for file in lone.values()]
        report.files += lone.values()
    report.facts["server_file"] = server
    return report


def _take_pairs(ours: dict[str, str], theirs: dict[str, str]) -> list[tuple[str, str]]:
    """By name, or else without the extension; then in any case, unless a folder has both."""
    ambiguous = {
        name
        for names in (ours, theirs)
        for name, count in Counter(map(str.lower, names)).items()
        if count > 1
    }

    def folded(name: str) -> str:
        return name if name.lower() in ambiguous else name.lower()

    def stem(name: str) -> str:
        return os.path.splitext(name)[0]

    keys: list[Callable[[str], str]] = [str, stem, folded, lambda name: stem(folded(name))]
    pairs = []
    for key in keys:
        twins = {key(name): name for name in theirs}
        for name in list(ours):
            if (twin := twins.pop(key(name), None)) is not None:
                pairs.append((ours.pop(name), theirs.pop(twin)))
    return pairs

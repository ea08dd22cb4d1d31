"""timeline: the first frame at which a client and the server differ."""

import gc
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import Any

from mbsnap.commands.batch import Progress, attempt, is_unused, merge
from mbsnap.commands.frames import compile_pattern, list_frames, read_frame
from mbsnap.commands.settings import Settings
from mbsnap.errors import MbsnapError
from mbsnap.files import same_bytes
from mbsnap.findings import Finding, Report, finding

Sift = Callable[[Report], None]  # takes out the findings that the user has excused


def timeline(
    clients: Sequence[str],
    server: str,
    settings: Settings,
    pattern: str | None,
    go_on: bool,
    progress: Progress,
    sift: Sift,
) -> Report:
    regex = compile_pattern(pattern)
    listed = {folder: list_frames(folder, regex, settings.exclude) for folder in (*clients, server)}
    for client in clients:
        if not listed[client].keys() & listed[server].keys():
            cause = (
                f"it has no frame in common with {server}; check the folders and --frame-pattern"
            )
            raise MbsnapError(cause, client)
    frames = sorted(
        frame for frame in listed[server] if any(frame in listed[one] for one in clients)
    )
    if settings.schema_file or settings.redirect_files:
        settings.load()
    scan = _Scan(settings, sift, listed[server])
    for frame in progress(frames, len(frames)):
        scan.frame(frame, {one: listed[one][frame] for one in clients if frame in listed[one]})
        if scan.first is not None and not go_on:
            break
    findings = [*scan.divergence.findings, *scan.others.values(), *scan.totals.findings]
    undecoded = [] if findings else ["every frame had identical bytes, so none was decoded"]
    facts = {
        "last_matching_frame": scan.last_match(),
        "first_divergent_frame": scan.first,
        "frames_compared": len(scan.history),
        "frames_not_compared": len(set().union(*listed.values()) - scan.compared_by(clients)),
        "early_ends": _early_ends(listed),
        "divergent_frames": sum(bool(row["differences"]) for row in scan.history),
        "healed_frames": scan.healed,
        "diagnosis": scan.divergence.facts.get("diagnosis", []),
        "caveats": undecoded,
    } | scan.totals.facts
    report = Report("timeline", [*findings, *_missing(listed)], scan.totals.hidden, facts)
    report.views, report.sections["frames"] = scan.divergence.views, lambda: scan.history
    return report


class _Scan:
    def __init__(self, settings: Settings, sift: Sift, server: dict[int, list[str]]) -> None:
        self.settings, self.sift, self.server = settings, sift, server
        self.divergence = Report("timeline")  # of the first frame that differs
        self.totals = Report("timeline")  # counts, caveats and unused patterns of all frames
        self.others: dict[tuple[str, str], Finding] = {}  # one of each kind from other frames
        self.first: int | None = None
        self.last_matches: dict[str, int] = {}
        self.diverged: set[str] = set()
        self.history: list[dict[str, Any]] = []
        self.healed: list[int] = []
        self.compared: dict[str, set[int]] = defaultdict(set)  # by client
        # Identical bytes need no decoding, but for once to see which structs hide members.
        self.must_decode = bool(settings.schema_file and settings.schema.unreflected)

    def frame(self, frame: int, clients: dict[str, list[str]]) -> None:
        counts = {folder: self.client(frame, files) for folder, files in clients.items()}
        for folder in (folder for folder, count in counts.items() if count is not None):
            self.compared[folder].add(frame)
        matching = {folder for folder, count in counts.items() if count == 0}
        differing = [folder for folder, count in counts.items() if count]
        if self.first is None:
            self.last_matches |= dict.fromkeys(matching, frame)
            self.first = frame if differing else None
        was_diverged, self.diverged = self.diverged, self.diverged - matching | set(differing)
        if was_diverged and not self.diverged:
            self.healed.append(frame)
        # A frame that the diverged client lacks says nothing about it.
        if differing or (matching and not self.diverged):
            differences = sum(count or 0 for count in counts.values())
            self.history.append({"frame": frame, "differences": differences, "clients": differing})

    def compared_by(self, clients: Sequence[str]) -> set[int]:
        return set.intersection(*(self.compared[client] for client in clients))

    def last_match(self) -> int | None:
        """Of the client that diverges first."""
        odd = next((row["clients"] for row in self.history if row["clients"]), self.last_matches)
        return max(
            (self.last_matches[one] for one in odd if one in self.last_matches), default=None
        )

    def client(self, frame: int, files: list[str]) -> int | None:
        """The number of differences, or None when a file cannot be read."""
        report = attempt("timeline", self.compare, files[0], files, frame)
        for one in report.findings:
            one.details["frame"] = frame
        self.sift(report)
        unused = [one for one in report.findings if is_unused(one)]
        report.findings = [one for one in report.findings if not is_unused(one)]
        facts = {key: report.facts[key] for key in report.facts.keys() & {"caveats", "baselined"}}
        self.totals = merge("timeline", [self.totals, Report("", unused, report.hidden, facts)])
        unread = any(one.rule == "unreadable" for one in report.findings)
        errors = sum(one.severity == "error" for one in report.findings)
        if self.first is None and errors and not unread:
            views = self.divergence.views or report.views
            self.divergence = merge("timeline", [self.divergence, report])
            self.divergence.views = views
        elif self.first is None or unread:
            for one in report.findings:
                self.others.setdefault((one.rule, one.file if unread else one.member), one)
        return None if unread else errors

    def compare(self, _: str, files: list[str], frame: int) -> Report:
        options, twins = self.settings.reading, self.server[frame]
        may_skip, self.must_decode = not self.must_decode, False
        if may_skip and len(files) == len(twins) == 1 and same_bytes(files[0], twins[0]):
            return Report("timeline")
        client, ours = read_frame(frame, files, options)
        server, theirs = read_frame(frame, twins, options)
        if may_skip and ours == theirs and ours:
            return Report("timeline")
        from mbsnap.commands.comparing import diff_snapshots
        from mbsnap.commands.loading import open_snapshot

        gc.collect(0)  # the last frame's
        mine = open_snapshot(client, self.settings, ours, lazy=True)
        return diff_snapshots(
            mine, open_snapshot(server, self.settings, theirs, lazy=True), self.settings
        )


def _early_ends(listed: dict[str, dict[int, list[str]]]) -> dict[str, int]:
    lasts = {folder: max(frames) for folder, frames in listed.items()}
    return {folder: last for folder, last in lasts.items() if last < max(lasts.values())}


def _missing(listed: dict[str, dict[int, list[str]]]) -> Iterator[Finding]:
    """One warning for each run of frames that a folder lacks."""
    everyone = sorted({frame for frames in listed.values() for frame in frames})
    for folder, frames in listed.items():
        for present, group in groupby(everyone, frames.__contains__):
            if not present:
                run = list(group)
                which = (
                    f"frame {run[0]}"
                    if len(run) == 1
                    else f"{len(run):,} frames, {run[0]} to {run[-1]}"
                )
                message = f"this folder lacks {which}"
                yield finding("frame-missing", folder, "", message, frame=run[0], count=len(run))

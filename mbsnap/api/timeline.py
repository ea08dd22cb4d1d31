"""timeline: the first frame at which a client and the server differ."""

import gc
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from mbsnap.api.batch import Progress, attempt, merge
from mbsnap.api.frames import compile_pattern, list_frames, read_frame
from mbsnap.api.settings import Settings
from mbsnap.errors import MbsnapError
from mbsnap.files import same_bytes
from mbsnap.findings import Finding, Report, finding
from mbsnap.paths import generic


def timeline(
    clients: Sequence[str],
    server: str,
    settings: Settings,
    pattern: str | None,
    go_on: bool,
    progress: Progress,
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
    scan = _Scan(settings, listed[server])
    for frame in progress(frames, len(frames)):
        scan.frame(frame, {one: listed[one][frame] for one in clients if frame in listed[one]})
        if scan.first is not None and not go_on:
            break
    report = scan.report
    report.findings += [*scan.others.values(), *_missing(listed)]
    report.files = []
    report.facts |= {
        "last_matching_frame": scan.last_match,
        "first_divergent_frame": scan.first,
        "frames_compared": len(scan.history),
        "divergent_frames": sum(bool(row["differences"]) for row in scan.history),
        "healed_frames": scan.healed,
        "caveats": list(scan.caveats),
    }
    report.facts.setdefault("diagnosis", [])
    report.sections["frames"] = lambda: scan.history
    return report


class _Scan:
    def __init__(self, settings: Settings, server: dict[int, list[str]]) -> None:
        self.settings, self.server = settings, server
        self.report = Report("timeline")
        self.first: int | None = None
        self.last_match: int | None = None
        self.history: list[dict[str, Any]] = []
        self.healed: list[int] = []
        self.others: dict[tuple[str, str], Finding] = {}  # from frames other than the first bad one
        self.caveats: dict[str, None] = {}

    def frame(self, frame: int, clients: dict[str, list[str]]) -> None:
        reports = {
            folder: attempt("timeline", self.compare, files[0], files, frame)
            for folder, files in clients.items()
        }
        merged = merge("timeline", reports.values())
        self.caveats |= dict.fromkeys(merged.facts.get("caveats", ()))
        for one in merged.findings:
            one.details["frame"] = frame
        unread = [one for one in merged.findings if one.rule == "unreadable"]
        differences = sum(one.severity == "error" for one in merged.findings) - len(unread)
        if differences and self.first is None:
            merged.views = next(one.views for one in reports.values() if not one.ok and one.facts)
            merged.hidden += self.report.hidden
            self.first, self.report = frame, merged
        else:
            self.report.hidden += merged.hidden
            for one in merged.findings if self.first is None else unread:
                self.others.setdefault(
                    (one.rule, generic(one.path) or one.file * bool(unread)), one
                )
        if unread and not differences:
            return
        if not differences and self.first is None:
            self.last_match = frame
        elif not differences and self.history[-1]["differences"]:
            self.healed.append(frame)
        diverged = [folder for folder, report in reports.items() if not report.ok and report.facts]
        self.history.append({"frame": frame, "differences": differences, "clients": diverged})

    def compare(self, _: str, files: list[str], frame: int) -> Report:
        options, twins = self.settings.reading, self.server[frame]
        if len(files) == len(twins) == 1 and same_bytes(files[0], twins[0]):
            return Report("timeline")
        client, ours = read_frame(frame, files, options)
        server, theirs = read_frame(frame, twins, options)
        if ours == theirs and ours:
            return Report("timeline")
        from mbsnap.api.comparing import diff_snapshots
        from mbsnap.api.loading import open_snapshot

        gc.collect(0)  # the last frame's
        snapshots = (
            open_snapshot(client, self.settings, ours),
            open_snapshot(server, self.settings, theirs),
        )
        report = diff_snapshots(*snapshots, self.settings)
        kept = self.settings.rated(report.findings)
        report.hidden += len(report.findings) - len(kept)
        report.findings = kept
        return report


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

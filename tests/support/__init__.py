"""Runs the real command line, and finds the files that tests share."""

import gc
import io
import json
import locale
import os
import subprocess
import sys
from contextlib import chdir
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from unittest import mock

import jsonschema_rs
import pytest

from mbsnap import shortcuts
from mbsnap.cli import main

ROOT = Path(__file__).parents[2]
FIXTURES = ROOT / "fixtures"
COMMAND = [sys.executable, "-m", "mbsnap"]

# Engine-written files belong to others, so they are kept outside the project.
ENGINE_FILES = Path(os.environ.get("MBSNAP_ENGINE_FILES", ROOT.parent / "shared" / "unreal-files"))
needs_engine_files = pytest.mark.skipif(
    not ENGINE_FILES.is_dir(), reason="no engine-written files; set MBSNAP_ENGINE_FILES"
)


@cache
def _report_validator():
    return jsonschema_rs.validator_for(
        json.loads((ROOT / "schemas/report.schema.json").read_bytes())
    )


def decoded(output):
    """Text comes in the pipe's code page if that can hold it, and otherwise in UTF-8."""
    try:
        return output.decode()
    except UnicodeDecodeError:
        return output.decode(locale.getencoding(), "replace")


@dataclass
class Result:
    code: int
    data: bytes
    err: str

    @property
    def out(self):
        return decoded(self.data).replace("\r\n", "\n")

    @property
    def report(self):
        """The JSON report, which must be strict JSON and follow the published schema."""
        report = json.loads(self.data, parse_constant=lambda word: pytest.fail(f"bare {word}"))
        _report_validator().validate(report)
        return report

    @property
    def findings(self):
        return self.report["findings"]

    @property
    def summary(self):
        return self.report["summary"]

    @property
    def rules(self):
        return sorted(one["rule"] for one in self.findings)

    @property
    def places(self):
        return sorted((one["rule"], one["path"]) for one in self.findings)


def environment(**extra):
    # Cached bytecode halves the time of each run.
    python = {"PYTHONPATH": str(ROOT), "PYTHONDONTWRITEBYTECODE": ""}
    return os.environ | python | extra


def run(*arguments, cwd=None, stdin=b"", env=None, **options):
    """In this process, unless the run needs one of its own: with `env`, `options` or workers."""
    words = list(map(str, arguments))
    if env or options or {"--jobs", "-j"} & set(words):
        variables = environment(**env or {})
        done = subprocess.run(
            [*COMMAND, *words], cwd=cwd, input=stdin, capture_output=True, env=variables, **options
        )
        result = Result(done.returncode, done.stdout, decoded(done.stderr))
    else:
        result = _run_here(words, cwd or ".", stdin)
    assert "Traceback" not in result.err and "internal error" not in result.err, result.err
    return result


def _run_here(words, cwd, stdin):
    pipes = {
        name: io.TextIOWrapper(io.BytesIO(data), write_through=True)
        for name, data in (("stdin", stdin), ("stdout", b""), ("stderr", b""))
    }
    depth = sys.getrecursionlimit()
    with (
        chdir(cwd),
        mock.patch.multiple(sys, argv=["mbsnap", *words], **pipes),
        mock.patch.dict(os.environ, MBSNAP_TRACEBACK="1"),
        mock.patch.object(gc, "freeze"),  # or this process would keep every run's garbage
        pytest.raises(SystemExit) as stop,
    ):
        gc.disable()  # as the program does
        try:
            main()
        finally:
            gc.enable()
            sys.setrecursionlimit(depth)
    out, err = (pipes[name].buffer.getvalue() for name in ("stdout", "stderr"))
    return Result(stop.value.code, out, decoded(err))


def both_ways(work):
    """What it gives in this process with every shortcut, and with none."""
    with mock.patch.object(shortcuts, "enabled", False):
        plain = work()
    return work(), plain


def check(*arguments, **options):
    """Run with a JSON report."""
    return run(*arguments, "--format", "json", **options)


def write(path, value):
    """Write bytes or text as they are, and any other value as JSON."""
    if not isinstance(value, bytes | str):
        value = json.dumps(value, indent=1)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(value.encode() if isinstance(value, str) else value)
    return path


def fixture(name):
    return json.loads((FIXTURES / name).read_bytes())


def diff(folder, client, server, *flags):
    return check("diff", write(folder / "client", client), write(folder / "server", server), *flags)


def validate(folder, payload, *flags):
    return check("validate", write(folder / "snapshot", payload), *flags)


def schema_of(folder, header, *flags):
    """The flags that pass a schema generated from this header."""
    schema = run("schema", "generate", write(folder / "Types.h", header), *flags).data
    return "--schema", write(folder / "schema.json", schema)


def memory_cap():
    """For `preexec_fn`: 2 GiB, where the system can set that."""

    def cap():
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))

    return cap if sys.platform == "linux" else None


def refused(result, *words):
    """Exit 2, with a message on standard error that has all these words."""
    assert result.code == 2, result.out
    for word in words:
        assert word in result.err, result.err

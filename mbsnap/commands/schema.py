"""The commands `schema generate` and `schema diff`.

They import the header parser only when they run, so that --help starts quickly.
"""

import json
import os
from contextlib import suppress
from typing import Any, NamedTuple

from mbsnap.errors import MbsnapError
from mbsnap.files import read_file, write_file
from mbsnap.findings import Finding, finding
from mbsnap.results.base import Result, WriteResult
from mbsnap.settings.run import Settings
from mbsnap.shell import command_line

_IS_VERSION_1 = "an earlier mbsnap generated this schema (version 1)"


class Recipe(NamedTuple):
    """The arguments of `schema generate` that decide what the schema holds."""

    sources: list[str]
    root: str | None
    encoding: str | None

    def generate(self) -> tuple[bytes, list[Finding]]:
        """Return the bytes of the schema file, and notes on what the sources leave unknown."""
        from mbsnap.schema import headers

        schema, notes = headers.generate(self.sources, self.root, encoding=self.encoding)
        return headers.render(schema).encode(), notes

    def command(self, file: str) -> str:
        """Return the command that writes this schema to `file`, quoted for the user's shell."""
        words = ["mbsnap", "schema", "generate", *self.sources]
        if self.root:
            words += ["--root", self.root]
        if self.encoding:
            words += ["--encoding", self.encoding]
        return command_line([*words, "-o", file])


def write_schema(recipe: Recipe, file: str, limits_file: str | None) -> WriteResult:
    """Write the schema to `file`, unless it is there already, and return the notes to report."""
    from mbsnap.schema.hand_edits import refuse_to_erase_limits

    data, notes = recipe.generate()
    if os.path.isfile(file):
        if read_file(file) == data:
            return WriteResult("schema generate", notes, [file], written=0)
        refuse_to_erase_limits(file, limits_file)
    write_file(file, data)
    return WriteResult("schema generate", notes, [file], written=1)


def check_schema(recipe: Recipe, file: str) -> WriteResult:
    """Return the report of --check: `stale-schema` unless `file` holds the schema, then notes."""
    stored = read_file(file).replace(b"\r\n", b"\n") if os.path.exists(file) else None
    data, findings = recipe.generate()
    if stored != data:
        findings.insert(0, finding("stale-schema", file, "", _why_stale(stored, recipe, file)))
    return WriteResult("schema generate", findings, [file], written=0)


def _why_stale(stored: bytes | None, recipe: Recipe, file: str) -> str:
    """Return the message for a stale schema file, whose bytes are `stored` (None if missing)."""
    from mbsnap.schema.store import is_version_1

    if stored is None:
        return "the file does not exist; run this again without --check"
    with suppress(ValueError, RecursionError):  # it may not be JSON at all
        if is_version_1(json.loads(stored)):
            advice = f"generate it again: {recipe.command(file)}"
            return f"{_IS_VERSION_1}, so it cannot be checked; {advice}"
    return "the sources give a different schema; run this again without --check"


def diff_schemas(old: str, new: str, settings: Settings) -> Result:
    """Return what has changed between two releases, given the settings' redirects, moves and drops.

    `old` and `new` each name a schema file, a source folder or a header.
    """
    from mbsnap.schema.evolution import compare_schemas
    from mbsnap.schema.headers.releases import read_release, schemas_to_compare
    from mbsnap.schema.redirects import Redirects
    from mbsnap.schema.relocations import Upgrade, after_upgrade

    renames = settings.redirects or Redirects()
    releases = read_release(old), read_release(new)
    for release in releases:
        if release.schema:
            _refuse_version_1(release.schema, release.path, settings.encoding)
    schemas = schemas_to_compare(*releases, renames, settings.encoding)
    upgrade = Upgrade(renames, settings.moves, settings.drops)
    changes = compare_schemas(*schemas, renames, file=new)
    findings = after_upgrade(changes, *schemas, upgrade, file=new)
    return Result("schema diff", list(findings), [new])


def _refuse_version_1(schema: dict[str, Any], file: str, encoding: str | None) -> None:
    """Raise an error if mbsnap's first release generated the schema in `file`.

    That release knew fewer types and defaults, so a comparison would invent some changes and miss
    others. This is no finding, since a baseline or a severity could turn a finding into a pass.
    """
    from mbsnap.schema.store import is_version_1
    from mbsnap.schema.vocabulary import ref_target

    if is_version_1(schema):
        command = Recipe(["SOURCE"], root=ref_target(schema), encoding=encoding).command(file)
        advice = f"generate it again from the source of its own release: {command}"
        raise MbsnapError(f"{_IS_VERSION_1}, so it cannot be compared; {advice}", file)

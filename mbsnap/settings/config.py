"""Finds, reads and checks mbsnap.toml."""

import glob
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from mbsnap.errors import MbsnapError, suggestion
from mbsnap.files import CONFIG_NAME, read_file
from mbsnap.findings import RULES
from mbsnap.formats.text import decode
from mbsnap.schema.moves import Move, drop_pattern
from mbsnap.schema.store import SCHEMAS
from mbsnap.values.paths import split

_BACKSLASH = "in double quotes a backslash starts an escape, so use / or single quotes"


def find_config() -> str | None:
    """The nearest one at or above the working folder."""
    folder = os.getcwd()
    while not os.path.isfile(file := os.path.join(folder, CONFIG_NAME)):
        if os.path.dirname(folder) == folder:
            return None
        folder = os.path.dirname(folder)
    return os.path.relpath(file)


def read_config(file: str) -> dict[str, Any]:
    """The config, with its file names and globs as seen from the working folder."""
    try:
        config = _parse(read_file(file))
        _check_structure(config)
        for key in ("redirects", "exclude", "ignore", "ignore_order", "handle", "drop"):
            value = config.get(key, [])
            config[key] = [value] if isinstance(value, str) else value
        _check_names(config)
    except MbsnapError as error:
        raise MbsnapError(error.cause, file, error.place) from None
    folder = os.path.dirname(file)

    def beside(name: str) -> str:
        return os.path.join(folder, name.replace("\\", os.sep))

    config["exclude"] += [rest for one in config["exclude"] for rest in _continued(one, folder)]
    config["redirects"] = [*map(beside, config["redirects"])]
    for key in ("schema", "limits"):
        if key in config:
            config[key] = beside(config[key])
    return config


def _continued(pattern: str, folder: str) -> Iterator[str]:
    """Absolute globs for a pattern whose first steps lead to the working folder."""
    top = Path(os.path.abspath(folder))
    here = Path.cwd().relative_to(top).parts if Path.cwd().is_relative_to(top) else ()
    steps = pattern.replace("\\", "/").removeprefix("./").rstrip("/").split("/")
    for count in range(1, min(len(steps) - 1, len(here)) + 1):
        if all(map(fnmatch, here[-count:], steps[:count])):
            yield os.path.join(glob.escape(os.getcwd()), *steps[count:])


def _parse(data: bytes) -> dict[str, Any]:
    import tomllib

    try:
        text = decode(data)[0]
    except MbsnapError as error:
        raise MbsnapError("the text is not UTF-8; save it as UTF-8", place=error.place) from None
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        cause = f"invalid TOML: {error}"
    with suppress(tomllib.TOMLDecodeError):
        tomllib.loads(text.replace("\\", "/"))
        cause += f"; {_BACKSLASH}"
    raise MbsnapError(cause)


def _check_structure(config: dict[str, Any]) -> None:
    """jsonschema is slow to import, so it sees only what jsonschema-rs does not pass."""
    import jsonschema_rs

    schema = json.loads((SCHEMAS / "config.schema.json").read_bytes())
    with suppress(ValueError):  # for a value that JSON lacks, such as a date
        if jsonschema_rs.is_valid(schema, config):
            return
    from jsonschema import Draft202012Validator

    known = schema["properties"]
    for error in Draft202012Validator(schema).iter_errors(config):
        if not error.path:
            unknown = next(key for key in config if key not in known)
            near = suggestion(unknown, known) or f"; the keys are {', '.join(known)}"
            raise MbsnapError(f"unknown key {unknown}{near}")
        key, last, found = error.path[0], error.path[-1], repr(error.instance)
        if len(error.path) > 1 and isinstance(last, str):
            found = f"{last} = {found}"
        if error.validator == "not" and isinstance(error.instance, str):
            found += f"; {_BACKSLASH}"
        raise MbsnapError(f"{key} must be {known[key]['title']}; found {found}")


def _check_names(config: dict[str, Any]) -> None:
    """Path syntax and rule ids, which are defined in code."""
    for paths in map(
        config.get, ("ignore", "ignore_bits", "ignore_order", "handle", "keys", "tolerance")
    ):
        for path in paths if isinstance(paths, list | dict) else ():
            split(path)
    split(config.get("position", "Location"))
    for move in config.get("moves", {}).items():
        Move.of(*move)
    list(map(drop_pattern, config["drop"]))
    rules = list(RULES)
    for check in config.get("check", ()):
        if check["id"] in rules:
            raise MbsnapError(f"another rule has the id {check['id']}", place="check")
        rules.append(check["id"])
    for rule in config.get("severity", {}):
        if rule == "unreadable":
            raise MbsnapError("unreadable is always an error", place="severity")
        if rule not in rules:
            raise MbsnapError(f"unknown rule {rule}{suggestion(rule, rules)}", place="severity")

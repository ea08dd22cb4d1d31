"""mbsnap.toml."""

import os
from collections.abc import Callable
from typing import Any

from mbsnap.commands.inputs import CONFIG_NAME
from mbsnap.comparison.settings import is_tolerance
from mbsnap.errors import MbsnapError, suggestion
from mbsnap.files import read_file
from mbsnap.findings import RULES
from mbsnap.formats.text import decode
from mbsnap.values.paths import split

_LEVELS = ("error", "warning", "note", "off")


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and bool(value)


def _list_of_text(value: Any) -> bool:
    return _is_text(value) or (isinstance(value, list) and all(map(_is_text, value)))


def _table_of(check: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, dict) and all(map(check, value.values()))


_KEYS: dict[str, tuple[Callable[[Any], bool], str]] = {
    "schema": (_is_text, "a file name"),
    "redirects": (_list_of_text, "a list of file names"),
    "exclude": (_list_of_text, "a list of globs"),
    "ignore": (_list_of_text, "a list of paths"),
    "keys": (_table_of(_is_text), 'a table of "PATH" = "MEMBER", with each path in quotes'),
    "tolerance": (
        lambda value: is_tolerance(value) or _table_of(is_tolerance)(value),
        'a number from 0 up, or a table of "PATH" = NUMBER, with each path in quotes',
    ),
    "severity": (_table_of(_LEVELS.__contains__), f"a table of RULE = one of {', '.join(_LEVELS)}"),
}


def read_config() -> dict[str, Any]:
    """The nearest config at or above the working folder, with its file names made usable."""
    folder = os.getcwd()
    while not os.path.isfile(file := os.path.join(folder, CONFIG_NAME)):
        if os.path.dirname(folder) == folder:
            return {}
        folder = os.path.dirname(folder)
    import tomllib

    file = os.path.relpath(file)
    try:
        config = tomllib.loads(decode(read_file(file))[0])
        _check(config)
    except tomllib.TOMLDecodeError as error:
        raise MbsnapError(f"invalid TOML: {error}", file) from None
    except MbsnapError as error:
        raise MbsnapError(
            error.cause.partition("; pass --encoding")[0], file, error.place
        ) from None
    for key in config.keys() & {"redirects", "exclude", "ignore"}:
        config[key] = [config[key]] if isinstance(config[key], str) else config[key]
    # Paths are seen from the working folder, so a glob may have to lose its first steps.
    here = os.path.relpath(os.getcwd(), folder).replace(os.sep, "/") + "/"
    config["exclude"] = [glob.removeprefix(here) for glob in config.get("exclude", ())]
    beside = os.path.dirname(file)
    config["redirects"] = [os.path.join(beside, name) for name in config.get("redirects", ())]
    if "schema" in config:
        config["schema"] = os.path.join(beside, config["schema"])
    return config


def _check(config: dict[str, Any]) -> None:
    for key, value in config.items():
        if key not in _KEYS:
            near = suggestion(key, _KEYS) or f"; the keys are {', '.join(_KEYS)}"
            raise MbsnapError(f"unknown key {key}{near}")
        if not _KEYS[key][0](value):
            entries = value.items() if isinstance(value, dict) else ()
            bad = (f"{name} = {one!r}" for name, one in entries if not _KEYS[key][0]({name: one}))
            raise MbsnapError(f"{key} must be {_KEYS[key][1]}; found {next(bad, repr(value))}")
        if key in ("ignore", "keys", "tolerance") and isinstance(value, list | dict):
            for path in value:
                split(path)
    for rule in config.get("severity", {}):
        if rule == "unreadable":
            raise MbsnapError("unreadable is always an error", place="severity")
        if rule not in RULES:
            raise MbsnapError(f"unknown rule {rule}{suggestion(rule, RULES)}", place="severity")

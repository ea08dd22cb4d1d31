"""A module for each output format."""

from enum import StrEnum
from importlib import import_module

from mbsnap.results.base import Result
from mbsnap.settings.run import Settings


class Format(StrEnum):
    text = "text"
    json = "json"
    junit = "junit"
    github = "github"
    markdown = "markdown"
    html = "html"


def render(format: str, result: Result, settings: Settings) -> str:
    """Only the page needs the settings, since it goes back to the snapshots to draw them."""
    module = import_module(f"mbsnap.reports.{format}")
    return str(module.render(result, settings) if format == "html" else module.render(result))

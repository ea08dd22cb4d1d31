"""The list of commands in --help: in groups, and with each summary whole."""

from typing import Any

from typer.core import TyperGroup

GROUPS = {
    "Look at a snapshot": ("inspect", "query", "validate"),
    "Find a desync": ("diff", "timeline", "calibrate", "reconnect"),
    "Upgrade or change a snapshot": ("migrate", "edit", "convert", "schema"),
}


class Commands(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for title, names in GROUPS.items():
            if rows := [
                (name.ljust(width), self._summary(name)) for name in names if name in self.commands
            ]:
                with formatter.section(title):
                    formatter.write_dl(rows)

    def _summary(self, name: str) -> str:
        return (self.commands[name].help or "").partition("\n")[0]

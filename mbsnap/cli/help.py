"""The list of commands in --help: in groups, and with each summary whole."""

from typing import Any

from typer.core import TyperGroup

GROUPS = {
    "Look at a snapshot": ("inspect", "query", "validate"),
    "Find a desync": ("diff", "timeline", "triage", "calibrate", "reconnect"),
    "Upgrade or change a snapshot": ("migrate", "edit", "convert", "schema"),
}


class Commands(TyperGroup):
    """The program's top level, which lists its commands under the titles of `GROUPS`."""

    def __init__(self, **arguments: Any) -> None:
        """Set up the top-level command group, passing typer's own `arguments` on to it.

        Each subcommand, such as `schema diff`, also gets its whole summary for the list in --help,
        where typer would cut it short.
        """
        super().__init__(**arguments)
        for group in self.commands.values():
            for command in getattr(group, "commands", {}).values():
                command.short_help = _summary(command)  # which is wrapped, and never cut

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """Write the list of commands in --help, under titles such as "Find a desync".

        Typer calls this in place of its own flat list. `formatter` collects the help's text, and
        typer's context `ctx` is not needed.
        """
        width = max(map(len, self.commands))
        for title, names in GROUPS.items():
            known = (name for name in names if name in self.commands)
            rows = [(name.ljust(width), _summary(self.commands[name])) for name in known]
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows)


def _summary(command: Any) -> str:
    """Return the first line of a typer command's help, to describe it in the list in --help."""
    return str(command.help or "").partition("\n")[0]

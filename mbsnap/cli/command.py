"""What every command does with its options before it runs."""

from collections import Counter
from typing import Any

from typer.core import TyperCommand, TyperOption


class Command(TyperCommand):
    """A command that refuses a second value for an option, where typer would drop the first."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Parse the command-line words `args` as typer does, but refuse an option given two values.

        Typer would silently drop the first value. `ctx` is typer's context, and the words that are
        left over are returned.
        """
        if not ctx.resilient_parsing:  # as it is while a shell completes a word
            _, _, given = self.make_parser(ctx).parse_args(list(args))
            for option, times in Counter(given).items():
                if times > 1 and _takes_one_value(option):
                    name = " / ".join(option.opts)
                    ctx.fail(f"{name} takes one value, and was given {times} times; give it once")
        return super().parse_args(ctx, args)


def _takes_one_value(parameter: object) -> bool:
    """Return whether a typer parameter is an option that is neither repeatable nor a switch.

    Giving such an option twice is refused, since typer would silently drop the first value.
    """
    return isinstance(parameter, TyperOption) and not (parameter.multiple or parameter.is_flag)

"""What every command does with its options before it runs."""

from collections import Counter
from typing import Any

from typer.core import TyperCommand, TyperOption


class Command(TyperCommand):
    """A command that refuses a second value for an option, where typer would drop the first."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if not ctx.resilient_parsing:  # as it is while a shell completes a word
            _, _, given = self.make_parser(ctx).parse_args(list(args))
            for option, times in Counter(given).items():
                if times > 1 and _takes_one_value(option):
                    name = " / ".join(option.opts)
                    ctx.fail(f"{name} takes one value, and was given {times} times; give it once")
        return super().parse_args(ctx, args)


class CommandWithoutMap(Command):
    """A command whose HTML page draws no entities, and so has no use for --position."""

    def __init__(self, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.params = [option for option in self.params if option.name != "position"]


def _takes_one_value(parameter: object) -> bool:
    return isinstance(parameter, TyperOption) and not (parameter.multiple or parameter.is_flag)

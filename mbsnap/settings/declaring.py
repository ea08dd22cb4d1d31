"""What the declaration of an option holds, and how the declarations are collected."""

from dataclasses import dataclass, fields, replace
from typing import Any, get_args

from mbsnap.settings.kinds import OptionKind


@dataclass(frozen=True)
class Option:
    """The ways in which a user can set one attribute of the settings."""

    kind: OptionKind
    help: str = ""  # the flag's. Without it, the option is no flag and no keyword
    metavar: str | None = None  # what stands for the value in --help
    shows_default: bool = True  # in --help
    in_config: str = ""  # describes its key to an editor. Without it, the config has no such key
    adds_to_config: bool = False  # where a flag or keyword would otherwise replace the key's value
    is_keyword: bool = True  # False keeps a flag out of the API
    name: str = ""  # of the keyword and the key, if it is not the attribute's
    flag: str = ""  # if it is not that name with dashes

    # `declared_in` takes these from the field that the option is declared on.
    attribute: str = ""
    default: Any = None


def declared_in(group: type[Any]) -> list[Option]:
    """Return the options that a dataclass declares, in order, with names and defaults filled in.

    Each field of `group` is written as `attribute: Annotated[its type, Option(...)] = default`. The
    command-line flags, the API's keywords and the config's keys are all made from these.
    """
    defaults = group()
    options = []
    for field in fields(group):
        _, option = get_args(field.type)
        name = option.name or field.name
        flag = option.flag or "--" + name.replace("_", "-")
        default = getattr(defaults, field.name)
        options.append(replace(option, name=name, flag=flag, attribute=field.name, default=default))
    return options

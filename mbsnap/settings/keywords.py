"""Makes the options in `options.py` keywords of the API's functions."""

import inspect
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from mbsnap.settings.options import OPTIONS, flags_of

Parameters = ParamSpec("Parameters")
Returned = TypeVar("Returned")

_BY_KEYWORD = {option.name: option for option in OPTIONS.values()}


def with_keywords(
    *selection: type | str,
) -> Callable[[Callable[Parameters, Returned]], Callable[Parameters, Returned]]:
    """Return a decorator that says which options a function of the API takes in its `**keywords`.

    `selection` has dataclasses of options, such as `Reading`, and names of single ones, such as
    "exclude". They show in help() and inspect.signature with their types and defaults, and any
    other keyword is a TypeError.
    """
    keywords = [
        inspect.Parameter(
            option.name,
            inspect.Parameter.KEYWORD_ONLY,
            default=option.kind.to_keyword(option.default),
            annotation=option.kind.keyword_type,
        )
        for option in flags_of(*selection)
        if option.is_keyword
    ]

    def decorate(function: Callable[Parameters, Returned]) -> Callable[Parameters, Returned]:
        """Return an API function wrapped so that its signature lists each option that it takes.

        The enclosing function's `keywords` replace its last parameter, `**keywords`. So help()
        shows them, and a misspelled one raises TypeError.
        """
        written = inspect.signature(function)
        *own, _ = written.parameters.values()
        signature = written.replace(parameters=[*own, *keywords])

        @wraps(function)
        def checked(*arguments: Parameters.args, **given: Parameters.kwargs) -> Returned:
            """Call the wrapped API function, or raise TypeError for an unknown keyword.

            The function itself takes `**keywords`, so Python would not catch a user's typo.
            """
            for name in given:
                if name not in signature.parameters:
                    cause = f"got an unexpected keyword argument {name!r}"
                    raise TypeError(f"{function.__name__}() {cause}")
            return function(*arguments, **given)

        checked.__signature__ = signature  # type: ignore[attr-defined]
        checked.__annotations__ = {
            **{name: parameter.annotation for name, parameter in signature.parameters.items()},
            "return": signature.return_annotation,
        }
        return checked

    return decorate


def chosen_by(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Return the keyword arguments of an API call under the names and types that `Settings` has.

    So schema=Path("s.json") gives {"schema_file": "s.json"}. The run's settings are made from
    these.
    """
    chosen = {}
    for name, argument in keywords.items():
        option = _BY_KEYWORD[name]
        chosen[option.attribute] = option.kind.from_keyword(argument)
    return chosen


def as_typed(chosen: Mapping[str, Any]) -> dict[str, Any]:
    """Return an API call's options as a user would have typed them on the command line.

    `chosen` has their values by attribute name, and the names stay: frames (1, 9) becomes "1:9". A
    report needs this to suggest a follow-up command with the same options.
    """
    typed = {
        attribute: OPTIONS[attribute].kind.to_flag(value) for attribute, value in chosen.items()
    }
    # A command would look for a config, which a function never does.
    typed["no_config"] = chosen.get("config_file") is None
    return typed

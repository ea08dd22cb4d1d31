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
    """Return a decorator that says which options a function takes in its `**keywords`.

    `selection` has groups of options, and the attributes of single ones. They show in help() and
    inspect.signature with their types and defaults, and any other keyword is a TypeError.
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
        """Return the function with the options' keywords in place of its `**keywords`."""
        written = inspect.signature(function)
        *own, _ = written.parameters.values()
        signature = written.replace(parameters=[*own, *keywords])

        @wraps(function)
        def checked(*arguments: Parameters.args, **given: Parameters.kwargs) -> Returned:
            """Call the function, or raise TypeError for a keyword that its signature lacks."""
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
    """Return the values that a call's keywords give, by their attributes in the settings."""
    chosen = {}
    for name, argument in keywords.items():
        option = _BY_KEYWORD[name]
        chosen[option.attribute] = option.kind.from_keyword(argument)
    return chosen


def as_typed(chosen: Mapping[str, Any]) -> dict[str, Any]:
    """Return chosen values, by attribute, in the form that their flags take on a command line."""
    typed = {
        attribute: OPTIONS[attribute].kind.to_flag(value) for attribute, value in chosen.items()
    }
    # A command would look for a config, which a function never does.
    typed["no_config"] = chosen.get("config_file") is None
    return typed

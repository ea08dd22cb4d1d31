"""What a member holds when nothing has set it, for those whose default is unknown."""

import re

from mbsnap.values.model import List, Raw, Scalar, Struct, Value, text_of
from mbsnap.values.names import short_name

_ZERO_AS_TEXT = re.compile(
    r"None|False"  # a name or a bool
    r"|[-+{]?0[-0.:]*}?"  # a number, a GUID or a time span
    r"|0001\.01\.01-00\.00\.00"  # a date
    r"|\((?:\w+=-?0(?:\.0+)?,?)+\)"  # a struct of numbers
)


def is_zero(value: Value) -> bool:
    """Return whether the value looks as if nothing has set it.

    Examples are 0, "", "None", "(X=0.0,Y=0.0)", an empty map, and a struct or list of such values.
    Where the schema has no default for a member, this is the test for its being unset or reset.
    """
    if isinstance(value, Struct):
        return all(map(is_zero, value.values))
    if isinstance(value, List):
        return all(map(is_zero, value.items))
    if isinstance(value, Raw):
        return not any(value.data)
    if isinstance(value, Scalar):
        return not value.value or bool(_ZERO_AS_TEXT.fullmatch(short_name(text_of(value) or "")))
    return len(value.columns[0]) == 0

"""What a member holds when nothing has set it, for those whose default is unknown."""

import re

from mbsnap.values.model import List, Raw, Scalar, Struct, Value, text_of
from mbsnap.values.names import short_name

# A name, bool, number, GUID, time span or date, or a struct of numbers.
_ZERO_AS_TEXT = re.compile(
    r"None|False|[-+{]?0[-0.:]*}?|0001\.01\.01-00\.00\.00|\((?:\w+=-?0(?:\.0+)?,?)+\)"
).fullmatch


def is_zero(value: Value) -> bool:
    if isinstance(value, Struct):
        return all(map(is_zero, value.values))
    if isinstance(value, Raw):
        return not any(value.data)
    if isinstance(value, Scalar):
        return not value.value or bool(_ZERO_AS_TEXT(short_name(text_of(value) or "")))
    return all(map(is_zero, value.items)) if isinstance(value, List) else not value.columns[0]

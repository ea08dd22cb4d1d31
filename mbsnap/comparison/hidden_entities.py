"""Recognises an entity without an id of which nothing shows, since all its fragments are hidden.

With `[_structType=Spark]` ignored, `{"UniqueID": -1, "Fragments": [Spark]}` is such an entity. It
is cosmetic, so one peer may have it and the other not.
"""

from mbsnap.comparison.packing import Packer, item_step
from mbsnap.comparison.settings import HidingPatterns
from mbsnap.values.canonical import canonical
from mbsnap.values.declared import Type
from mbsnap.values.model import Struct, Value
from mbsnap.values.names import STRUCT_TYPE, fold
from mbsnap.values.paths import ANY_ITEM, Path, member_step
from mbsnap.values.steps import ENTITY_ID


def hidden_fragments(entity: Value, type_: Type, list_path: Path, packer: Packer) -> list[Path]:
    """Return the paths of an entity's fragments if it holds nothing else that shows, or else []."""
    if not (packer.hiding.settings.ignore and isinstance(entity, Struct)):
        return []
    fragments = fragments_of(canonical(entity, type_, packer.schema), list_path, packer.hiding)
    return fragments if all(map(packer.hiding.ignoring, fragments)) else []


def fragments_of(entity: object, list_path: Path, hiding: HidingPatterns) -> list[Path]:
    """Return the paths of a canonical entity's fragments, or [] if other state shows in it too."""
    fragments: list[Path] = []
    for name, value in entity.items() if isinstance(entity, dict) else ():
        path = (*list_path, ANY_ITEM, member_step(name))
        if _is_fragment_list(value):
            fragments += [(*path, item_step(fragment)) for fragment in value]
        elif not (_only_names_the_entity(name) or hiding.ignoring(path)):
            return []
    return fragments


def _is_fragment_list(value: object) -> bool:
    return isinstance(value, list) and all(
        isinstance(item, dict) and STRUCT_TYPE in item for item in value
    )


def _only_names_the_entity(member: str) -> bool:
    return fold(member) == fold(ENTITY_ID) or fold(member).endswith("handle")

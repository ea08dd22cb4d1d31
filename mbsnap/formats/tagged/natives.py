"""The engine's structs that serialise themselves: members one after another, with no tags."""

from collections.abc import Mapping
from itertools import accumulate

from mbsnap.formats.tagged.codec import TaggedCodec, TaggedSource
from mbsnap.formats.tagged.scalars import NumberCodec
from mbsnap.values.model import Column, Struct, Value
from mbsnap.values.names import shape_of
from mbsnap.values.wire import NUMBERS, UNRECORDED, WireForm, WireType, struct_type

# The type of each member of a native struct, by its name and in the order of the bytes. A type is
# a code of Python's struct module, or REAL, or the name of another native struct.
NativeMembers = dict[str, str]

REAL = "r"  # a float before large world coordinates, and a double since
_NUMBER_TYPES = {code: WireType(name) for name, code in NUMBERS.items()}


def _each(names: str, member_type: str) -> NativeMembers:
    """Return a dict that gives each of the `names`, as in "X Y Z", the same `member_type`.

    It shortens the tables that list the members of engine structs such as Vector. The type is a
    code of Python's struct module, such as "f", a mark for a float of either width, or a struct's
    name.
    """
    return dict.fromkeys(names.split(), member_type)


_REAL_STRUCTS: dict[str, NativeMembers] = {
    "Vector": _each("X Y Z", REAL),
    "Vector2D": _each("X Y", REAL),
    "Vector4": _each("X Y Z W", REAL),
    "Rotator": _each("Pitch Yaw Roll", REAL),
    "Quat": _each("X Y Z W", REAL),
    "Plane": _each("X Y Z W", REAL),
    "Matrix": _each("XPlane YPlane ZPlane WPlane", "Plane"),
    "Box": {"Min": "Vector", "Max": "Vector", "IsValid": "?"},
    "Box2D": {"Min": "Vector2D", "Max": "Vector2D", "bIsValid": "?"},
    "Sphere": {"Center": "Vector", "W": REAL},
    "Ray": _each("Origin Direction", "Vector"),
}
# Each of those has twins of a fixed width, named by these stems and an f or a d.
_FIXED_WIDTH_STEMS = {
    "Vector": "Vector3", "Vector2D": "Vector2", "Vector4": "Vector4", "Rotator": "Rotator3",
    "Quat": "Quat4", "Plane": "Plane4", "Matrix": "Matrix44", "Box": "Box3", "Box2D": "Box2",
    "Sphere": "Sphere3", "Ray": "Ray3",
}  # fmt: skip


def _fixed_width_structs(code: str) -> dict[str, NativeMembers]:
    """Return the members of Unreal's math structs of one precision, by the struct's name.

    `code` is "f" for floats, as in Vector3f, or "d" for doubles. Files do not name these members,
    so the reader needs them in a table.
    """
    twins = {REAL: code} | {name: stem + code for name, stem in _FIXED_WIDTH_STEMS.items()}
    structs = {
        twins[name]: {member: twins.get(kind, kind) for member, kind in members.items()}
        for name, members in _REAL_STRUCTS.items()
    }
    # A plain Transform is a property list, so only its twins are here.
    transform = {"Rotation": twins["Quat"], **_each("Translation Scale3D", twins["Vector"])}
    return structs | {f"Transform3{code}": transform}


def _integer_structs(prefix: str, code: str) -> dict[str, NativeMembers]:
    """Return the members of Unreal's integer points, vectors and rectangles, by the struct's name.

    The `prefix` "Int" gives IntPoint and so on, and `code` is the integers' code in Python's struct
    module. Files do not name these members, so the reader needs them in a table.
    """
    return {
        f"{prefix}Point": _each("X Y", code),
        f"{prefix}Vector2": _each("X Y", code),
        f"{prefix}Vector": _each("X Y Z", code),
        f"{prefix}Vector4": _each("X Y Z W", code),
        f"{prefix}Rect": _each("Min Max", f"{prefix}Point"),
    }


# These are native in Unreal 4, and property lists since.
_QUANTIZED = {f"Vector_NetQuantize{kind}" for kind in ("", "10", "100", "Normal")}

NATIVES: dict[str, NativeMembers] = {
    **_REAL_STRUCTS,
    **_fixed_width_structs("f"),
    **_fixed_width_structs("d"),
    **_integer_structs("Int", "i"),
    **_integer_structs("Int32", "i"),
    **_integer_structs("Int64", "q"),
    **_integer_structs("Uint", "I"),
    **_integer_structs("Uint32", "I"),
    **_integer_structs("Uint64", "Q"),
    **dict.fromkeys(_QUANTIZED, _each("X Y Z", REAL)),
    "TwoVectors": _each("v1 v2", "Vector"),
    "LinearColor": _each("R G B A", "f"),
    "Color": _each("B G R A", "B"),
    "FrameNumber": {"Value": "i"},
}


def has_reals(name: str) -> bool:
    """Return whether the engine struct `name` has numbers whose width the engine sets.

    Vector's X, for one, is a float or a double, depending on the engine's version. Both widths must
    then be tried when the struct is read.
    """
    return any(
        member_type == REAL or (member_type in NATIVES and has_reals(member_type))
        for member_type in NATIVES[name].values()
    )


class Fields(TaggedCodec):
    """The codec of a struct whose members follow one another, without tags or an end mark."""

    def __init__(
        self,
        source: TaggedSource,
        members: Mapping[str, TaggedCodec],
        wire: WireType = UNRECORDED,
        form: WireForm = "plain",
    ) -> None:
        """Set up a reader and writer for a struct that is stored without its members' names.

        `source` is the binary file. `members` maps each member's name to its reader, in the order
        of the bytes. `wire` is the type that the file records for the struct, if any. `form` says
        how the struct is shown and compared, such as "native" for an engine struct with a fixed
        layout.
        """
        super().__init__(source, wire, form)
        self.shape = shape_of(tuple(members))
        self.members = list(members.values())

    def read(self, start: int, limit: int) -> Value:
        """Return the struct of fixed members at byte `start`, which must end by byte `limit`.

        The file gives neither their names nor their sizes, so each is located by skipping the one
        before it.
        """
        bounds = [start]
        for member in self.members:
            bounds.append(member.skip(bounds[-1], limit))
        values = Column(self.members, bounds[:-1], bounds[1:])
        return Struct(self.shape, values, self, start, bounds[-1])

    def write(self, value: Value) -> bytes:
        """Return the bytes that an edit writes for a struct of fixed members, such as a vector.

        The file does not name them, so they go in a fixed order, and a missing one raises an error.
        """
        struct = self.expect(value, Struct)
        return b"".join(
            codec.write(self.expect(struct.get(name), Value))
            for name, codec in zip(self.shape.names, self.members, strict=True)
        )


class Native(Fields):
    """The codec of one of the engine's structs of numbers, such as Vector, at one width."""

    is_native = True

    def __init__(
        self, source: TaggedSource, name: str, real: str, *, is_recorded: bool = True
    ) -> None:
        """Set up a reader and writer for the engine struct `name`, such as Vector, in `source`.

        `real` is "f" or "d": whether numbers whose width depends on the engine are floats or
        doubles. `is_recorded` is off for a struct inside another such, where the file does not give
        its type.
        """

        def codec_of(member_type: str) -> TaggedCodec:
            """Return the reader for an engine struct's member, like a vector's X or a box's Min.

            `member_type` is another such struct's name, a code of Python's struct module, or REAL
            for a float or double by the engine's version.
            """
            if member_type in NATIVES:
                return Native(source, member_type, real, is_recorded=False)
            code = real if member_type == REAL else member_type
            return NumberCodec(source, code, form="flag" if code == "?" else "plain")

        self._real = real if has_reals(name) else ""
        # The width is part of the type, so that a diff sees when two files disagree on it.
        wire = struct_type(name, _NUMBER_TYPES[real]) if self._real else struct_type(name)
        members = {member: codec_of(member_type) for member, member_type in NATIVES[name].items()}
        super().__init__(source, members, wire if is_recorded else UNRECORDED, "native")
        # Every member has a fixed size, so where each lies is known in advance.
        self._offsets = list(accumulate((codec.size or 0 for codec in self.members), initial=0))
        self.size = self._offsets[-1]

    @property
    def is_usual(self) -> bool:
        """Return whether this reader's width, float or double, agrees with the vectors read so far.

        An edit writes new vectors in the usual width. Unreal 5 no longer writes quantized vectors
        in this fixed layout, so for those it is never usual.
        """
        is_unreal_5 = self.source.dialect.reals[0] == "d"
        if is_unreal_5 and self.type.struct_name in _QUANTIZED:
            return False
        # Each is "f" or "d". `seen` is "" until a vector is read, and `_real` if the width is
        # fixed.
        seen = self.source.habits.real
        return not self._real or not seen or self._real == seen

    def read(self, start: int, limit: int) -> Value:
        """Return the engine struct, such as a vector, at byte `start`. It must end by byte `limit`.

        If it ends just there, it proves whether the file uses floats or doubles. That is noted, so
        that edits write new vectors alike.
        """
        end = self.skip(start, limit)
        if self._real and end == limit:
            self.source.habits.real = self._real
        bounds = list(map(start.__add__, self._offsets))
        return Struct(self.shape, Column(self.members, bounds[:-1], bounds[1:]), self, start, end)

"""The engine's own structs, restated as C++ for the same parser that reads a project's.

Members are in the order in which they are saved. A constructor with an empty body leaves its
members unset. One whose effect is not certain is left out or only declared, so that what it makes
stays unknown.
"""

from collections.abc import Iterator
from typing import NamedTuple

_Members = dict[str, str]  # the C++ type of each member, by name
_Arguments = dict[str, str]  # the code between the brackets that initialise each name


class _Struct(NamedTuple):
    """An engine struct, with the C++ that stands in for its header."""

    name: str
    code: str


# The real type of FVector, FVector3f and FVector3d, by the letter that ends the name.
_REALS = {"": "double", "f": "float", "d": "double"}
# The integer type of FIntPoint, FInt64Point and so on, by the start of the name.
_INTEGERS = {
    "Int": "int32", "Int32": "int32", "Int64": "int64",
    "Uint": "uint32", "Uint32": "uint32", "Uint64": "uint64",
}  # fmt: skip
_INTEGER_SHAPES = {"Point": "X Y", "Vector": "X Y Z", "Vector2": "X Y", "Vector4": "X Y Z W"}
QUANTIZED_VECTORS = [f"FVector_NetQuantize{form}" for form in ("", "10", "100", "Normal")]

_DIRECTIONS = {
    "ZeroVector": "0",
    "OneVector": "1",
    "ForwardVector": "1, 0, 0",
    "BackwardVector": "-1, 0, 0",
    "RightVector": "0, 1, 0",
    "LeftVector": "0, -1, 0",
    "UpVector": "0, 0, 1",
    "DownVector": "0, 0, -1",
    "XAxisVector": "1, 0, 0",
    "YAxisVector": "0, 1, 0",
    "ZAxisVector": "0, 0, 1",
}
_COLOURS = {
    "White": "{full}, {full}, {full}",
    "Black": "0, 0, 0",
    "Red": "{full}, 0, 0",
    "Green": "0, {full}, 0",
    "Blue": "0, 0, {full}",
    "Yellow": "{full}, {full}, 0",
    "Transparent": "0, 0, 0, 0",
}
_ENTITY_HANDLE = """USTRUCT() struct FMassEntityHandle {
    UPROPERTY(Transient) int32 Index = 0; UPROPERTY(Transient) int32 SerialNumber = 0; };"""


def _members(cpp_type: str, names: str) -> _Members:
    """Return each member's C++ type by name, for an engine struct whose members share one type.

    mbsnap writes its own C++ for structs such as FVector from these. `names` is like "X Y Z", and
    each gets `cpp_type`.
    """
    return dict.fromkeys(names.split(), cpp_type)


def _zeros(members: _Members) -> _Arguments:
    """Return the C++ that zeroes each member, by name, for the constructor of an engine struct.

    mbsnap writes its own C++ for structs such as FVector, to evaluate defaults that use them.
    `members` has their types by name. A struct gets ForceInit, Unreal's argument for "initialise",
    and a number 0.
    """
    return {
        name: "ForceInit" if cpp_type.startswith("F") else "0" for name, cpp_type in members.items()
    }


def _constructor(struct: str, parameters: str, arguments: _Arguments) -> str:
    """Return the C++ of a constructor that only has an initialiser list: `F(int A) : X(A) {}`.

    mbsnap writes engine structs such as FVector this way, so that defaults which use them can be
    evaluated. `parameters` is "int A" here, and `arguments` is {"X": "A"}.
    """
    listed = ", ".join(f"{member}({argument})" for member, argument in arguments.items())
    return f"{struct}({parameters}) : {listed} {{}}"


def _memberwise_constructor(struct: str, members: _Members, **fixed: str) -> str:
    """Return the C++ of an engine struct's constructor that takes a value for each of `members`.

    It lets a default such as `FVector(1, 2, 3)` be evaluated. `members` has their types by name,
    and `fixed` the C++ values of any others that it sets.
    """
    parameters = ", ".join(f"{cpp_type} In{name}" for name, cpp_type in members.items())
    return _constructor(struct, parameters, {name: f"In{name}" for name in members} | fixed)


def _forcing_constructors(struct: str, members: _Members, **nonzero: str) -> str:
    """Return the C++ of an engine struct's constructors that take ForceInit and ForceInitToZero.

    They let a default such as `FQuat(ForceInit)` be evaluated. Both zero all `members`, except that
    the first gives the `nonzero` ones these C++ values.
    """
    force_init = _constructor(struct, "EForceInit", _zeros(members) | nonzero)
    return force_init + _constructor(struct, "EForceZero", _zeros(members))


def _struct(
    name: str,
    members: _Members,
    *constructors: str,
    constants: _Arguments | None = None,
    native: bool = True,
) -> _Struct:
    """Return the C++ of a USTRUCT that stands in for the header of one of the engine's.

    Schemas can then be generated without the engine's source. `members` has their types by name,
    and `constructors` are C++. `constants` has the arguments of each static constant of its own
    type, such as ZeroVector. A `native` struct is saved as bare values, without member names;
    `Native` is mbsnap's own specifier for that.
    """
    parts = [f"UPROPERTY() {cpp_type} {member};" for member, cpp_type in members.items()]
    parts += constructors
    for constant, arguments in (constants or {}).items():
        parts.append(f"static const {name} {constant}{{{arguments}}};")
    specifier = "Native" if native else ""
    return _Struct(name, f"USTRUCT({specifier}) struct {name} {{ {' '.join(parts)} }};")


def _unset_struct(
    name: str,
    members: _Members,
    *constructors: str,
    constants: _Arguments | None = None,
    native: bool = True,
) -> _Struct:
    """Return stand-in C++ for an engine struct like FPlane, whose default constructor sets nothing.

    It replaces the engine's header, to evaluate a project's defaults. Its `members`, given as types
    by name, are zeroed by Unreal's ForceInit argument, or set from one argument each, or by the
    further `constructors`. `constants` has the arguments of its static constants, and `native` says
    that it is saved as bare values, without member names.
    """
    usual = [
        f"{name}() {{}}",
        _forcing_constructors(name, members),
        _memberwise_constructor(name, members),
    ]
    return _struct(name, members, *usual, *constructors, constants=constants, native=native)


def _initialised_struct(
    name: str, members: _Members, *constructors: str, **nonzero: str
) -> _Struct:
    """Return stand-in C++ for an engine struct like FRay, whose default constructor sets it all.

    It replaces the engine's header, to evaluate a project's defaults. That constructor zeroes the
    `members`, given as types by name, except for the `nonzero` ones, which get these C++ values.
    `constructors` is the C++ of any further ones.
    """
    arguments = _zeros(members) | nonzero
    usual = [_constructor(name, tag, arguments) for tag in ("", "EForceInit", "EForceZero")]
    return _struct(name, members, *usual, *constructors)


def _vector(name: str, scalar: str, axes: str, constants: _Arguments) -> _Struct:
    """Return C++ that stands in for the engine's header of a struct `name`, such as FVector.

    A project's defaults that use the struct are evaluated from it. It has a member of the type
    `scalar` for each of `axes`, such as "X Y Z", and a single number can fill them all. `constants`
    has the arguments of its static constants, such as ZeroVector.
    """
    filling = _constructor(name, f"{scalar} All", dict.fromkeys(axes.split(), "All"))
    return _unset_struct(name, _members(scalar, axes), filling, constants=constants)


def _colour(name: str, scalar: str, channels: str, full: int) -> _Struct:
    """Return C++ that stands in for the engine's header of `name`, FColor or FLinearColor.

    A project's defaults, such as FColor::Red, are evaluated from it. `channels`, such as "B G R A",
    are its members in the order in which they are saved. Each has the type `scalar`, and runs from
    0 to `full`.
    """
    members = _members(scalar, channels)
    parameters = f"{scalar} InR, {scalar} InG, {scalar} InB, {scalar} InA = {full}"
    return _struct(
        name,
        members,
        f"{name}() {{}}",
        _forcing_constructors(name, members),
        _constructor(name, parameters, {channel: f"In{channel}" for channel in "RGBA"}),
        constants={colour: arguments.format(full=full) for colour, arguments in _COLOURS.items()},
    )


def _quaternion(name: str, real: str) -> _Struct:
    """Return C++ that stands in for the engine's header of FQuat, or of a variant `name`.

    A project's defaults that use the struct are evaluated from it. `real` is its members' type,
    "float" or "double". `FQuat(ForceInit)` is the identity, and not all zeros.
    """
    members = _members(real, "X Y Z W")
    return _struct(
        name,
        members,
        f"{name}() {{}}",
        _forcing_constructors(name, members, W="1"),
        _memberwise_constructor(name, members),
        constants={"Identity": "0, 0, 0, 1"},
    )


def _vector4(name: str, real: str) -> _Struct:
    """Return C++ that stands in for the engine's header of FVector4, or of a variant `name`.

    A project's defaults that use the struct are evaluated from it. `real` is its members' type,
    "float" or "double". What its default constructor makes has changed between Unreal's releases,
    so that is only declared, and stays unknown.
    """
    members = _members(real, "X Y Z W")
    forcing = _forcing_constructors(name, members)
    return _struct(name, members, f"{name}();", forcing, _memberwise_constructor(name, members))


def _transform(name: str, quat: str, vector: str, native: bool) -> _Struct:
    """Return C++ that stands in for the engine's header of FTransform, or of a variant `name`.

    A project's defaults that use the struct are evaluated from it. `quat` and `vector` name the
    types of its parts, and it starts as the identity. `native` says that it is saved as bare
    values, without member names.
    """
    identity = {
        "Rotation": f"{quat}::Identity",
        "Translation": f"{vector}::ZeroVector",
        "Scale3D": f"{vector}::OneVector",
    }
    constructors = [_constructor(name, "", identity)]
    if native:
        constructors.append(_constructor(name, "EForceInit", identity))
    all_parts = f"{quat} R, {vector} T, {vector} S = {vector}::OneVector"
    constructors += [
        _constructor(name, f"{vector} T", identity | {"Translation": "T"}),
        _constructor(name, f"{quat} R", identity | {"Rotation": "R"}),
        _constructor(name, all_parts, {"Rotation": "R", "Translation": "T", "Scale3D": "S"}),
    ]
    members = {"Rotation": quat, "Translation": vector, "Scale3D": vector}
    return _struct(name, members, *constructors, constants={"Identity": ""}, native=native)


def _box(name: str, corner_type: str, valid_flag: str) -> _Struct:
    """Return C++ that stands in for the engine's header of FBox, or of a variant `name`.

    A project's defaults that use the struct are evaluated from it. Its Min and Max have
    `corner_type`. `valid_flag` names its bool member, which is true once it is given two corners.
    """
    corners = _members(corner_type, "Min Max")
    members = corners | {valid_flag: "bool"}
    from_corners = _memberwise_constructor(name, corners, **{valid_flag: "true"})
    forcing = _forcing_constructors(name, members)
    return _struct(name, members, f"{name}() {{}}", forcing, from_corners)


def _geometry(letter: str, real: str) -> Iterator[_Struct]:
    """Yield stand-in C++ for the engine's vector, rotation and shape structs in one precision.

    Projects can then use them without the engine's headers. Each has three forms, such as FQuat,
    FQuat4f and FQuat4d: `letter` ends the wanted form's names, and is "", "f" or "d". `real` is the
    type of its numbers.
    """
    three, four, four_by_four = (f"{size}{letter}" if letter else "" for size in (3, 4, 44))
    vector, quat, plane = f"FVector{three}", f"FQuat{four}", f"FPlane{four}"
    yield _vector(vector, real, "X Y Z", _DIRECTIONS)
    yield _vector(f"FRotator{three}", real, "Pitch Yaw Roll", {"ZeroRotator": "0"})
    yield _unset_struct(plane, _members(real, "X Y Z W"))
    yield _quaternion(quat, real)
    yield _vector4(f"FVector4{letter}", real)
    yield _transform(f"FTransform{three}", quat, vector, native=bool(letter))
    yield _box(f"FBox{three}", vector, "IsValid")
    yield _unset_struct(f"FSphere{three}", {"Center": vector, "W": real})
    # The constructor with arguments normalises the direction, so it is left out.
    ray = _members(vector, "Origin Direction")
    yield _initialised_struct(f"FRay{three}", ray, Direction="0, 0, 1")
    rows = _members(plane, "XPlane YPlane ZPlane WPlane")
    identity = "{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}, {0, 0, 0, 1}"
    yield _unset_struct(f"FMatrix{four_by_four}", rows, constants={"Identity": identity})


def _integer_geometry(prefix: str, scalar: str) -> Iterator[_Struct]:
    """Yield stand-in C++ for the engine's point, vectors and rectangle of one integer type.

    Projects can then use them without the engine's headers. The `prefix` "Int64" gives FInt64Point
    and so on, whose members have the type `scalar`.
    """
    constants = {"ZeroValue": "0"}
    if scalar.startswith("int"):
        constants["NoneValue"] = "-1"
    for shape, axes in _INTEGER_SHAPES.items():
        yield _vector(f"F{prefix}{shape}", scalar, axes, constants)
    name, corners = f"F{prefix}Rect", _members(f"F{prefix}Point", "Min Max")
    edges = ", ".join(f"{scalar} {edge}" for edge in ("X0", "Y0", "X1", "Y1"))
    from_edges = _constructor(name, edges, {"Min": "X0, Y0", "Max": "X1, Y1"})
    yield _initialised_struct(name, corners, _memberwise_constructor(name, corners), from_edges)


def _core_structs() -> Iterator[_Struct]:
    """Yield stand-in C++ for the structs of Unreal's CoreUObject, such as FVector and FColor.

    A schema can then be generated from a project's headers alone, without the engine's.
    """
    for letter, real in _REALS.items():
        yield from _geometry(letter, real)
    for prefix, scalar in _INTEGERS.items():
        yield from _integer_geometry(prefix, scalar)
    for ending, real in (("2D", "double"), ("2f", "float")):
        yield _vector(f"FVector{ending}", real, "X Y", {"ZeroVector": "0", "UnitVector": "1"})
        yield _box(f"FBox{ending}", f"FVector{ending}", "bIsValid")
    for name, members in (
        ("FTwoVectors", _members("FVector", "v1 v2")),
        ("FFrameNumber", {"Value": "int32"}),
    ):
        yield _initialised_struct(name, members, _memberwise_constructor(name, members))
    yield _colour("FLinearColor", "float", "R G B A", full=1)
    yield _colour("FColor", "uint8", "B G R A", full=255)


_PACKAGES = {
    "": [_Struct("FMassEntityHandle", _ENTITY_HANDLE)],  # its package differs between releases
    "/Script/CoreUObject": list(_core_structs()),
    "/Script/Engine": [
        _unset_struct(name, _members("double", "X Y Z"), native=False) for name in QUANTIZED_VECTORS
    ],
    "/Script/GameplayTags": [
        _struct(
            "FGameplayTag",
            {"TagName": "FName"},
            "FGameplayTag() {}",
            constants={"EmptyTag": ""},
            native=False,
        )
    ],
}

# A header each, named `package.struct`, so that only those in use are parsed.
HEADERS = {
    f"{package}.{name}": code for package, structs in _PACKAGES.items() for name, code in structs
}

"""The engine's own structs, restated as C++ for the same parser.

Members are in wire order. A constructor with an empty body leaves its members unset. One whose
effect is not certain is left out or only declared, so that what it makes stays unknown.
"""

from collections.abc import Iterator

Members = dict[str, str]  # the type of each
Struct = tuple[str, str]  # the name and the code

_CORE = "/Script/CoreUObject"
_REALS = {"": "double", "f": "float", "d": "double"}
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


def _colours(full: int) -> dict[str, str]:
    channels = {"White": "111", "Black": "000", "Red": "100", "Green": "010", "Blue": "001"}
    colours = {
        name: ", ".join(str(full * int(bit)) for bit in bits)
        for name, bits in {**channels, "Yellow": "110"}.items()
    }
    return {**colours, "Transparent": "0, 0, 0, 0"}


def _all(kind: str, names: str) -> Members:
    return dict.fromkeys(names.split(), kind)


def _zeros(members: Members) -> dict[str, str]:
    return {member: "ForceInit" if kind[0] == "F" else "0" for member, kind in members.items()}


def _constructor(name: str, parameters: str, values: dict[str, str]) -> str:
    listed = ", ".join(f"{member}({value})" for member, value in values.items())
    return f"{name}({parameters}) : {listed} {{}}"


def _taking(name: str, members: Members, **fixed: str) -> str:
    """A constructor with a parameter for each of `members`, which also sets the `fixed` ones."""
    parameters = ", ".join(f"{kind} In{member}" for member, kind in members.items())
    return _constructor(name, parameters, {member: f"In{member}" for member in members} | fixed)


def _forced(name: str, members: Members, **nonzero: str) -> str:
    """The constructors that take ForceInit and ForceInitToZero."""
    zeros = _zeros(members)
    return _constructor(name, "EForceInit", zeros | nonzero) + _constructor(
        name, "EForceZero", zeros
    )


def _struct(
    name: str,
    members: Members,
    *constructors: str,
    constants: dict[str, str] | None = None,
    native: bool = True,
) -> Struct:
    parts = [
        *(f"UPROPERTY() {kind} {member};" for member, kind in members.items()),
        *constructors,
        *(f"static const {name} {key}{{{value}}};" for key, value in (constants or {}).items()),
    ]
    return name, f"USTRUCT({'Native' if native else ''}) struct {name} {{ {' '.join(parts)} }};"


def _plain(
    name: str, members: Members, *constructors: str, native: bool = True, **constants: str
) -> Struct:
    """A struct that is unset unless it is given ForceInit or arguments."""
    unset, forced = f"{name}() {{}}", _forced(name, members)
    return _struct(name, members, unset, forced, *constructors, constants=constants, native=native)


def _initialised(name: str, members: Members, *constructors: str, **nonzero: str) -> Struct:
    """A struct whose default constructor sets every member, as ForceInit does."""
    values = _zeros(members) | nonzero
    made = (_constructor(name, tag, values) for tag in ("", "EForceInit", "EForceZero"))
    return _struct(name, members, *made, *constructors)


def _vector(name: str, scalar: str, axes: str, **constants: str) -> Struct:
    members = _all(scalar, axes)
    filled = _constructor(name, f"{scalar} All", _all("All", axes))
    return _plain(name, members, _taking(name, members), filled, native=True, **constants)


def _colour(name: str, scalar: str, order: str, full: int) -> Struct:
    parameters = f"{scalar} InR, {scalar} InG, {scalar} InB, {scalar} InA = {full}"
    taking = _constructor(name, parameters, {channel: f"In{channel}" for channel in "RGBA"})
    return _plain(name, _all(scalar, order), taking, native=True, **_colours(full))


def _transform(name: str, quat: str, vector: str, native: bool) -> Struct:
    members = {
        "Rotation": f"{quat}::Identity",
        "Translation": f"{vector}::ZeroVector",
        "Scale3D": f"{vector}::OneVector",
    }
    parts = f"{quat} R, {vector} T, {vector} S = {vector}::OneVector"
    return _struct(
        name,
        {"Rotation": quat, "Translation": vector, "Scale3D": vector},
        *(_constructor(name, tag, members) for tag in (("", "EForceInit") if native else ("",))),
        _constructor(name, f"{vector} T", members | {"Translation": "T"}),
        _constructor(name, f"{quat} R", members | {"Rotation": "R"}),
        _constructor(name, parts, dict(zip(members, "RTS", strict=True))),
        constants={"Identity": ""},
        native=native,
    )


def _box(name: str, corner: str, flag: str) -> Struct:
    corners = _all(corner, "Min Max")
    return _plain(name, corners | {flag: "bool"}, _taking(name, corners, **{flag: "true"}))


def _geometry(width: str, real: str) -> Iterator[Struct]:
    """The structs that come in three forms, such as FQuat, FQuat4f and FQuat4d."""
    three, four, sixteen = (width and f"{size}{width}" for size in (3, 4, 44))
    vector, quat, plane = f"FVector{three}", f"FQuat{four}", f"FPlane{four}"
    xyzw = _all(real, "X Y Z W")
    yield _vector(vector, real, "X Y Z", **_DIRECTIONS)
    yield _vector(f"FRotator{three}", real, "Pitch Yaw Roll", ZeroRotator="0")
    yield _plain(plane, xyzw, _taking(plane, xyzw))
    yield _struct(
        quat,
        xyzw,
        f"{quat}() {{}}",
        _forced(quat, xyzw, W="1"),
        _taking(quat, xyzw),
        constants={"Identity": "0, 0, 0, 1"},
    )
    # What its default constructor sets has changed between releases.
    name = f"FVector4{width}"
    yield _struct(name, xyzw, f"{name}();", _forced(name, xyzw), _taking(name, xyzw))
    yield _transform(f"FTransform{three}", quat, vector, native=bool(width))
    yield _box(f"FBox{three}", vector, "IsValid")
    name, members = f"FSphere{three}", {"Center": vector, "W": real}
    yield _plain(name, members, _taking(name, members))
    # The constructor with arguments normalises the direction, so it is left out.
    yield _initialised(f"FRay{three}", _all(vector, "Origin Direction"), Direction="0, 0, 1")
    name, members = f"FMatrix{sixteen}", _all(plane, "XPlane YPlane ZPlane WPlane")
    identity = "{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}, {0, 0, 0, 1}"
    yield _plain(name, members, _taking(name, members), Identity=identity)


def _grid(prefix: str, scalar: str) -> Iterator[Struct]:
    constants = {"ZeroValue": "0"} | ({"NoneValue": "-1"} if scalar.startswith("int") else {})
    for shape, axes in _INTEGER_SHAPES.items():
        yield _vector(f"F{prefix}{shape}", scalar, axes, **constants)
    name, corners = f"F{prefix}Rect", _all(f"F{prefix}Point", "Min Max")
    edges = ", ".join(f"{scalar} {edge}" for edge in ("X0", "Y0", "X1", "Y1"))
    from_edges = _constructor(name, edges, {"Min": "X0, Y0", "Max": "X1, Y1"})
    yield _initialised(name, corners, _taking(name, corners), from_edges)


def _core() -> Iterator[Struct]:
    for width, real in _REALS.items():
        yield from _geometry(width, real)
    for prefix, scalar in _INTEGERS.items():
        yield from _grid(prefix, scalar)
    for size, real in (("2D", "double"), ("2f", "float")):
        yield _vector(f"FVector{size}", real, "X Y", ZeroVector="0", UnitVector="1")
        yield _box(f"FBox{size}", f"FVector{size}", "bIsValid")
    for name, members in (
        ("FTwoVectors", _all("FVector", "v1 v2")),
        ("FFrameNumber", {"Value": "int32"}),
    ):
        yield _initialised(name, members, _taking(name, members))
    yield _colour("FLinearColor", "float", "R G B A", 1)
    yield _colour("FColor", "uint8", "B G R A", 255)


_XYZ = _all("double", "X Y Z")
_HANDLE = """USTRUCT() struct FMassEntityHandle {
    UPROPERTY(Transient) int32 Index = 0; UPROPERTY(Transient) int32 SerialNumber = 0; };"""
_PACKAGES = {
    "": [("FMassEntityHandle", _HANDLE)],  # its package differs between releases
    "/Script/CoreUObject": list(_core()),
    "/Script/Engine": [
        _plain(name, _XYZ, _taking(name, _XYZ), native=False) for name in QUANTIZED_VECTORS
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

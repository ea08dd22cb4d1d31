"""What headers take from the engine, apart from the structs in `stock`."""

from collections.abc import Iterator

# The lowest and highest value of each integer type.
INTEGER_RANGES = {
    **{f"int{bits}": (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": (0, 2**bits - 1) for bits in (8, 16, 32, 64)},
}

# Common engine classes that are neither save games nor player states, and the endings of others.
UNSAVED_BASES = {
    "", "UObject", "UInterface", "AActor", "APawn", "ACharacter", "AHUD", "AInfo", "AVolume",
    "AGameMode", "AGameModeBase", "AGameState", "AGameStateBase", "UAnimInstance", "UAnimNotify",
    "UAnimNotifyState", "UBlueprintAsyncActionBase", "UDeveloperSettings", "UGameInstance",
    "UFactory", "UCommandlet", "UEdGraph", "UEdGraphNode", "UEdGraphSchema", "UK2Node",
}  # fmt: skip
UNSAVED_ENDINGS = (
    "Subsystem", "SubsystemBase", "Processor", "ProcessorBase", "Translator", "Trait", "TraitBase",
    "Component", "Controller", "Widget", "FunctionLibrary", "DataAsset",
)  # fmt: skip

# Engine bases that are known to add no saved member.
EMPTY_BASES = {
    "UObject",
    "USaveGame",
    "FTableRowBase",
    "FMassFragment",
    "FMassTag",
    "FMassElement",
    "FMassSparseFragment",
    "FMassSparseTag",
    "FMassChunkFragment",
    "FMassSharedFragment",
    "FMassConstSharedFragment",
}

# Engine types that are known to exist, but have no fixed shape across formats.
OPAQUE = {
    "FGameplayTagContainer",
    "FInstancedPropertyBag",
    "FInstancedStructContainer",
    "FPrimaryAssetId",
    "FPrimaryAssetType",
    "FUniqueNetIdRepl",
}

STRINGS = ("FString", "FUtf8String", "FAnsiString")

SCALABLE = {"FVector", "FVector2D"}  # for these, `Vector * number` is evaluated

# Static functions of engine structs, with the constant that each returns.
FACTORIES = {"Zero": "ZeroVector", "One": "OneVector"}

_FIXED_CONSTANTS = """
    UENUM() enum EForceInit { ForceInit };
    UENUM() enum EForceZero { ForceInitToZero };
    constexpr int32 INDEX_NONE = -1;
    constexpr float MAX_flt = 3.402823466e+38f;
    constexpr float FLT_MAX = MAX_flt;
    constexpr double MAX_dbl = 1.7976931348623158e+308;
    constexpr double DBL_MAX = MAX_dbl;
    """

# Each of these also has a name that starts with UE_.
_FLOAT_CONSTANTS = {
    "PI": "3.1415926535897932",
    "HALF_PI": "1.57079632679",
    "TWO_PI": "6.28318530717",
    "SMALL_NUMBER": "1.e-8",
    "KINDA_SMALL_NUMBER": "1.e-4",
    "BIG_NUMBER": "3.4e+38",
}

# The type behind each of C's limits, such as SHRT_MAX, by the start of its name.
_C_INTEGERS = {
    "SCHAR": "int8", "UCHAR": "uint8", "SHRT": "int16", "USHRT": "uint16", "INT": "int32",
    "UINT": "uint32", "LLONG": "int64", "ULLONG": "uint64",
    **{name.upper(): name for name in INTEGER_RANGES},
}  # fmt: skip


def _engine_constants() -> Iterator[str]:
    """Yield C++ that defines the engine's common constants, such as UE_PI and MAX_int32.

    A project's defaults use these, and mbsnap must evaluate them without the engine's headers.
    """
    yield _FIXED_CONSTANTS
    for prefix in ("", "UE_"):
        for name, value in _FLOAT_CONSTANTS.items():
            yield f"constexpr float {prefix}{name} = {value}f;"
    for name, (low, high) in INTEGER_RANGES.items():
        yield f"constexpr {name} MIN_{name} = {low}; constexpr {name} MAX_{name} = {high};"


def _c_limits() -> Iterator[str]:
    """Yield C++ that defines C's limits, such as INT_MAX, in terms of Unreal's, such as MAX_int32.

    A project's defaults may use these, and mbsnap must evaluate them without <climits>.
    """
    for prefix, name in _C_INTEGERS.items():
        if not name.startswith("u"):
            yield f"constexpr {name} {prefix}_MIN = MIN_{name};"
        yield f"constexpr {name} {prefix}_MAX = MAX_{name};"


# Stand-ins for the engine's headers, which are read along with every project's.
HEADERS = {
    "/Script/CoreUObject": "\n".join(_engine_constants()),
    "<climits>": "\n".join(_c_limits()),
}

"""What headers take from the engine, apart from the structs in `stock`."""

INTEGER_RANGES = {
    **{f"int{bits}": (-(1 << bits - 1), (1 << bits - 1) - 1) for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": (0, (1 << bits) - 1) for bits in (8, 16, 32, 64)},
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

# Known to exist, but with no fixed shape across formats.
OPAQUE = {
    "FGameplayTagContainer",
    "FInstancedPropertyBag",
    "FInstancedStructContainer",
    "FPrimaryAssetId",
    "FPrimaryAssetType",
    "FUniqueNetIdRepl",
}

STRINGS = ("FString", "FUtf8String", "FAnsiString")

SCALABLE = {"FVector", "FVector2D"}

# Static functions that return a constant.
FACTORIES = {"Zero": "ZeroVector", "One": "OneVector"}

_CONSTANTS = [
    """
    UENUM() enum EForceInit { ForceInit };
    UENUM() enum EForceZero { ForceInitToZero };
    constexpr int32 INDEX_NONE = -1;
    constexpr float MAX_flt = 3.402823466e+38f;
    constexpr float FLT_MAX = MAX_flt;
    constexpr double MAX_dbl = 1.7976931348623158e+308;
    constexpr double DBL_MAX = MAX_dbl;
    """,
    *(
        f"constexpr float {prefix}{name} = {value}f;"
        for prefix in ("", "UE_")
        for name, value in {
            "PI": "3.1415926535897932",
            "HALF_PI": "1.57079632679",
            "TWO_PI": "6.28318530717",
            "SMALL_NUMBER": "1.e-8",
            "KINDA_SMALL_NUMBER": "1.e-4",
            "BIG_NUMBER": "3.4e+38",
        }.items()
    ),
    *(
        f"constexpr {name} MIN_{name} = {low}; constexpr {name} MAX_{name} = {high};"
        for name, (low, high) in INTEGER_RANGES.items()
    ),
]

_C_INTEGERS = {
    "SCHAR": "int8", "UCHAR": "uint8", "SHRT": "int16", "USHRT": "uint16", "INT": "int32",
    "UINT": "uint32", "LLONG": "int64", "ULLONG": "uint64",
    **{name.upper(): name for name in INTEGER_RANGES},
}  # fmt: skip

HEADERS = {
    "/Script/CoreUObject": "\n".join(_CONSTANTS),
    "<climits>": "\n".join(
        f"constexpr {name} {prefix}_{end} = {end}_{name};"
        for prefix, name in _C_INTEGERS.items()
        for end in (("MAX",) if name[0] == "u" else ("MIN", "MAX"))
    ),
}

"""What headers take from the engine, restated as C++ for the same parser.

Members are in wire order. A constructor with an empty body leaves its members unset.
What `FVector4()` sets has changed between releases, so that one is only declared.
"""

INTEGER_RANGES = {
    **{f"int{bits}": (-(1 << bits - 1), (1 << bits - 1) - 1) for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": (0, (1 << bits) - 1) for bits in (8, 16, 32, 64)},
}

# Common engine classes that are neither save games nor player states.
UNSAVED_BASES = {
    "", "UObject", "UInterface", "AActor", "APawn", "ACharacter", "AController",
    "APlayerController", "AAIController", "AHUD", "AInfo", "AVolume", "AGameMode", "AGameModeBase",
    "AGameState", "AGameStateBase", "UActorComponent", "USceneComponent", "UPrimitiveComponent",
    "UStaticMeshComponent", "USkeletalMeshComponent", "UCharacterMovementComponent",
    "UAnimInstance", "UAnimNotify", "UAnimNotifyState", "UBlueprintFunctionLibrary",
    "UBlueprintAsyncActionBase", "UDataAsset", "UPrimaryDataAsset", "UDeveloperSettings",
    "UGameInstance", "UGameInstanceSubsystem", "UWorldSubsystem", "UTickableWorldSubsystem",
    "UEngineSubsystem", "ULocalPlayerSubsystem", "UEditorSubsystem", "UUserWidget", "UFactory",
    "UCommandlet", "UEdGraph", "UEdGraphNode", "UEdGraphSchema", "UK2Node", "UMassProcessor",
    "UMassObserverProcessor", "UMassEntityTraitBase",
}  # fmt: skip

EMPTY_BASES = {
    "UObject",
    "USaveGame",
    "FTableRowBase",
    "FMassFragment",
    "FMassTag",
    "FMassChunkFragment",
    "FMassSharedFragment",
    "FMassConstSharedFragment",
}

# Known to exist, but with no fixed shape across formats.
OPAQUE = {"FGameplayTagContainer"}


def _native(
    name: str, scalar: str, members: str, extra: str = "", identity: str = "", **constants: str
) -> str:
    fields = members.split()
    zeros = ", ".join(f"{field}(0)" for field in fields)
    ones = ", ".join(f"{field}({int(field == identity)})" for field in fields)
    return f"""USTRUCT(Native) struct {name} {{
        {" ".join(f"UPROPERTY() {scalar} {field};" for field in fields)}
        {name}(){";" if name == "FVector4" else " {}"}
        {name}(EForceInit) : {ones} {{}}
        {name}(EForceZero) : {zeros} {{}}
        {extra}
        {" ".join(f"static const {name} {key}{{{value}}};" for key, value in constants.items())}
    }};"""


def _taking(name: str, scalar: str, parameters: str) -> str:
    """A constructor with a parameter for each member, such as "R G B A=1"."""
    fields = [parameter.split("=")[0] for parameter in parameters.split()]
    signature = ", ".join(f"{scalar} In{parameter}" for parameter in parameters.split())
    return f"{name}({signature}) : {', '.join(f'{f}(In{f})' for f in fields)} {{}}"


def _vector(name: str, scalar: str, members: str, **constants: str) -> str:
    filled = ", ".join(f"{field}(All)" for field in members.split())
    extra = f"{_taking(name, scalar, members)} {name}({scalar} All) : {filled} {{}}"
    return _native(name, scalar, members, extra, **constants)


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


SCALABLE = {"FVector", "FVector2D"}

# Static functions that return a constant.
FACTORIES = {"Zero": "ZeroVector", "One": "OneVector"}

_CORE = [
    *(_vector(name, "double", "X Y Z", **_DIRECTIONS) for name in ("FVector", "FVector3d")),
    _vector("FVector3f", "float", "X Y Z", **_DIRECTIONS),
    _vector("FVector2D", "double", "X Y", ZeroVector="0", UnitVector="1"),
    _vector("FVector2f", "float", "X Y", ZeroVector="0", UnitVector="1"),
    _vector("FRotator", "double", "Pitch Yaw Roll", ZeroRotator="0"),
    _vector("FRotator3f", "float", "Pitch Yaw Roll", ZeroRotator="0"),
    _vector("FIntPoint", "int32", "X Y", ZeroValue="0", NoneValue="-1"),
    _vector("FIntVector", "int32", "X Y Z", ZeroValue="0", NoneValue="-1"),
    *(
        _native(name, "double", "X Y Z W", _taking(name, "double", "X Y Z W"))
        for name in ("FVector4", "FPlane")
    ),
    *(
        _native(name, real, "X Y Z W", _taking(name, real, "X Y Z W"), "W", Identity="0, 0, 0, 1")
        for name, real in (("FQuat", "double"), ("FQuat4f", "float"))
    ),
    _native(
        "FLinearColor",
        "float",
        "R G B A",
        _taking("FLinearColor", "float", "R G B A=1"),
        **_colours(1),
    ),
    _native(
        "FColor", "uint8", "B G R A", _taking("FColor", "uint8", "R G B A=255"), **_colours(255)
    ),
    """
    USTRUCT() struct FTransform {
        UPROPERTY() FQuat Rotation = FQuat::Identity;
        UPROPERTY() FVector Translation = FVector::ZeroVector;
        UPROPERTY() FVector Scale3D = FVector::OneVector;
        FTransform() {}
        FTransform(FVector T) : Translation(T) {}
        FTransform(FQuat R) : Rotation(R) {}
        FTransform(FQuat R, FVector T, FVector S = FVector::OneVector)
            : Rotation(R), Translation(T), Scale3D(S) {}
        static const FTransform Identity{};
    };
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

HEADERS = {
    "/Script/CoreUObject": "\n".join(_CORE),
    "/Script/GameplayTags": """
    USTRUCT() struct FGameplayTag {
        UPROPERTY() FName TagName;
        FGameplayTag() {}
        static const FGameplayTag EmptyTag{};
    };
    """,
}

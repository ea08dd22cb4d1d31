// The fragments of Match.cpp, which have every kind of member that the plugin tells apart.
#pragma once

#include "CommonTypes.h"

enum class EStance : uint16
{
    Hold = 300
};
struct FOrder
{
    GENERATED_BODY()
    float Delay = 0;
    FEntityHandle Target;
};
struct FDyingTag
{
    GENERATED_BODY()
};
struct FLimits
{
    GENERATED_BODY()
    int32 Speed;
    int32 Spare;
    UObject* Config;
};
struct FVisualizing
{
    GENERATED_BODY()
    int32 Lod;
};

// Every kind of member that is recorded as its own bytes.
struct FNumbers
{
    GENERATED_BODY()
    int8 I8 = -8;
    uint8 U8 = 200;
    int16 I16 = -1600;
    uint16 U16 = 60000;
    EStance Stance = EStance::Hold;
    uint32 U32 = 4000000000;
    float Real = 0.5;
    int64 I64 = -5000000000;
    uint64 U64 = 10000000000000000000U;
    FVector Location{1.5, 2.5, -3.5};
    uint32 Bits = 0x0200;
    bool bNative[4] = {true, false, false, true};
    int32 Hidden = 0;  // no UPROPERTY
    bool bAlive = true;
    uint8 Spare[3] = {};
};

// An array's item, with numbers of every kind among members that need readers.
struct FEffect
{
    GENERATED_BODY()
    FName Socket;
    FNumbers Numbers;
    TArray<FOrder> Orders;
    UObject* Asset = nullptr;
};

struct FTree
{
    GENERATED_BODY()
    int64 Value = 0;
    TArray<FTree> Children;
};

// Every kind of member that needs a reader.
struct FHolders
{
    GENERATED_BODY()
    TArray<int32> Counts, Empty;
    TArray<FVector> Path;
    TArray<FEntityHandle> Causers;
    TArray<FOrder> Orders;
    TArray<FEffect> Effects;
    TArray<FString> Words;
    FOrder Queue[2];
    FEntityHandle Leader, Stale, Unset;
    FString Label;
    FText Title;
    FName Name, Pair[2];
    TWeakObjectPtr<UObject> Placed, Spawned, Gone;
    UObject *Raw = nullptr, *Null = nullptr;
    FScriptInterface Interface{};
    FSoftObjectPtr Soft, SoftActor, NoSoft;
    TSet<FEntityHandle> Seen;
    TMap<FName, double> Weights;
    TMap<FEntityHandle, int32> Threats;
    TMap<int32, FName> Poses;
    std::optional<float> Maybe;
    FInstancedStruct Payload, NoPayload;
    FTree Tree;
};

inline bool operator==(FEntityHandle One, FEntityHandle Other)
{
    return One.Index == Other.Index && One.Serial == Other.Serial;
}

// The members that MassBattle's add-ons are seen to read.
struct FMassBattleNetCommand
{
    FName CommandTag;
    int32 ExecuteTick, PlayerIndex;
    TArray<FName> NamePayload;
    TArray<int32> IntPayload;
    TArray<float> FloatPayload;
};

FIELDS(DyingTag)
FIELDS(Limits, FIELD(Speed), FIELD(Spare), FIELD(Config))
FIELDS(Visualizing, FIELD(Lod))
FIELDS(Order, FIELD(Delay), FIELD(Target))
FIELDS(Numbers, FIELD(I8), FIELD(U8), FIELD(I16), FIELD(U16), FIELD(Stance), FIELD(U32), FIELD(Real), FIELD(I64),
    FIELD(U64), FIELD(Location), DescribeBit("bOff", offsetof(Self, Bits), 1, 1),
    DescribeBit("bOn", offsetof(Self, Bits), 1, 2), FIELD(bNative), FIELD(bAlive))
FIELDS(Effect, FIELD(Socket), FIELD(Numbers), FIELD(Orders), FIELD(Asset))
FIELDS(Tree, FIELD(Value), FIELD(Children))
FIELDS(Holders, FIELD(Counts), FIELD(Empty), FIELD(Path), FIELD(Causers), FIELD(Orders), FIELD(Effects), FIELD(Words),
    FIELD(Queue), FIELD(Leader), FIELD(Stale), FIELD(Unset), FIELD(Label), FIELD(Title), FIELD(Name), FIELD(Pair),
    FIELD(Placed), FIELD(Spawned), FIELD(Gone), FIELD(Raw), FIELD(Null), FIELD(Interface), FIELD(Soft),
    FIELD(SoftActor), FIELD(NoSoft), FIELD(Seen), FIELD(Weights), FIELD(Threats), FIELD(Poses), FIELD(Maybe),
    FIELD(Payload), FIELD(NoPayload), FIELD(Tree))

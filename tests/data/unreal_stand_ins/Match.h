// One peer under the plugin's recorder: Game PEER match ACTION...
// "Client" has its own handles, chunks, letter case, editor prefix and order in sets, none of which is a desync.
#include "MbsnapLayouts.cpp"
#include "MbsnapMatchRecorder.cpp"
#include "PluginExample.h"  // the test cuts it from docs/unreal.md

enum class EStance : std::uint16_t
{
    Hold = 300
};
struct FVector
{
    GENERATED_BODY()
    double X, Y, Z;
};
struct FEntityHandle
{
    GENERATED_BODY()
    int32 Index, Serial;
};
struct FOrder
{
    GENERATED_BODY()
    float Delay;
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
};
struct FVisualizing
{
    GENERATED_BODY()
    int32 Lod;
};

// A fragment with every kind of member that is recorded as its own bytes.
struct FNumbers
{
    GENERATED_BODY()
    std::int8_t I8 = -8;
    uint8 U8 = 200;
    std::int16_t I16 = -1600;
    std::uint16_t U16 = 60000;
    EStance Stance = EStance::Hold;
    uint32 U32 = 4000000000;
    float Real = 0.5;
    int64 I64 = -5000000000;
    std::uint64_t U64 = 10000000000000000000U;
    FVector Location{1.5, 2.5, -3.5};
    uint32 Bits = 0x0200;
    bool bNative[4] = {true, false, false, true};
    int32 Hidden = 0;  // no UPROPERTY
    bool bAlive = true;
    uint8 Spare[3] = {};
};

// A fragment with every kind of member that needs a reader.
struct FHolders
{
    GENERATED_BODY()
    TArray<int32> Counts, Empty;
    TArray<FVector> Path;
    TArray<FEntityHandle> Causers;
    TArray<FOrder> Orders;
    TArray<FString> Words;
    FEntityHandle Leader, Stale, Unset;
    FString Label;
    FName Name = NAME_None, Pair[2] = {NAME_None, NAME_None};
    UObject *Placed, *Spawned, *Null;
    FSoftObjectPtr Soft;
    TSet<FEntityHandle> Seen;
    TMap<FName, double> Weights;
    std::optional<float> Maybe;
    FInstancedStruct Payload;
};

FIELDS(InstancedStruct)
FIELDS(DyingTag)
FIELDS(Limits, FIELD(Speed))
FIELDS(Visualizing, FIELD(Lod))
FIELDS(Vector, FIELD(X), FIELD(Y), FIELD(Z))
FIELDS(EntityHandle, FIELD(Index), FIELD(Serial))
FIELDS(Order, FIELD(Delay), FIELD(Target))
FIELDS(Numbers, FIELD(I8), FIELD(U8), FIELD(I16), FIELD(U16), FIELD(Stance), FIELD(U32), FIELD(Real), FIELD(I64),
    FIELD(U64), FIELD(Location), DescribeBit("bOff", offsetof(Self, Bits), 1, 1),
    DescribeBit("bOn", offsetof(Self, Bits), 1, 2), FIELD(bNative), FIELD(bAlive))
FIELDS(Holders, FIELD(Counts), FIELD(Empty), FIELD(Path), FIELD(Causers), FIELD(Orders), FIELD(Words), FIELD(Leader),
    FIELD(Stale), FIELD(Unset), FIELD(Label), FIELD(Name), FIELD(Pair), FIELD(Placed), FIELD(Spawned), FIELD(Null),
    FIELD(Soft), FIELD(Seen), FIELD(Weights), FIELD(Maybe), FIELD(Payload))

// Build one peer's seven entities, play the Actions on them and on a recorder, and return the exit code.
inline int PlayMatch(const std::string& Peer, const std::vector<std::string>& Actions)
{
    const bool bClient = Peer == "Client";
    const auto HandleOf = [&](int32 Id) { return FEntityHandle{bClient ? 9 - Id : 1 + Id, 1}; };
    UClass Tower{{"Tower", {}}};
    UObject Placed{&Tower, bClient ? L"/Game/UEDPIE_1_Map.Gate" : L"/Game/UEDPIE_0_Map.Gate"};
    UObject Spawned{&Tower, bClient ? L"/Game/Map.Tower_7" : L"/Game/Map.Tower_2", true};
    const FOrder Order{0.1F, HandleOf(2)};

    FHolders Held{};
    for (int32 Id : {3, 1})
    {
        Held.Counts.Add(Id);
        Held.Path.Add({double(Id), 0, 0.25});
        Held.Causers.Add(HandleOf(Id));
        Held.Seen.push_back(HandleOf(bClient ? Id : 4 - Id));
    }
    // The same map, but for its order and the sign of its NaN.
    if (bClient) Held.Weights.FindOrAdd(L"Near", 2);
    Held.Weights.FindOrAdd(L"Far", bClient ? -NAN : NAN);
    Held.Weights.FindOrAdd(L"Near", 2);
    Held.Orders.Add(Order);
    Held.Words.Add(L"a, b");
    Held.Leader = HandleOf(5);
    Held.Stale = {HandleOf(5).Index, 2};
    Held.Label = L"Red Team";
    Held.Name = Held.Pair[0] = bClient ? L"ARCHER" : L"Archer";
    Held.Pair[1] = L"Bow";
    Held.Placed = &Placed;
    Held.Spawned = &Spawned;
    Held.Soft = {bClient ? &Spawned : nullptr, L"/Game/Mesh.Mesh"};
    Held.Maybe = 1.5F;
    Held.Payload.InitializeAs(FOrder::StaticStruct(), reinterpret_cast<const uint8*>(&Order));

    // Entities 0 to 3 are one archetype, and 4 and 5 another. The query does not match 6.
    constexpr int32 Count = 7;
    using FChunks = std::vector<std::vector<int32>>;
    const FChunks Chunks = bClient ? FChunks{{5, 4}, {6}, {3}, {1, 0, 2}} : FChunks{{0, 1}, {2, 3}, {4, 5}, {6}};
    FDeterminism Ids[Count];
    FHealth Healths[Count];
    FTracing Tracings[Count];
    FNumbers Numbers[Count];
    std::vector<FHolders> Holders(Count, Held);
    FVisualizing Looks[Count] = {{bClient}};
    FTeam Teams[] = {{1}, {2}};
    FLimits Limits{600};
    const auto Manager = std::make_shared<FMassEntityManager>();
    int32 Row = 0, RowOf[Count];
    for (const auto& Chunk : Chunks)
    {
        Manager->Chunks.emplace_back();
        for (const int32 Id : Chunk)
        {
            Manager->Chunks.back().push_back({HandleOf(Id).Index, 1});
            FMassArchetypeHandle& Entity = Manager->Entities[HandleOf(Id).Index];
            const auto Give = [](auto& Addresses, FMassTypes& Set, auto& Value)
            {
                Addresses[Value.StaticStruct()] = &Value;
                Set.Types.push_back(Value.StaticStruct());
            };
            const auto GiveAll = [&](auto&... Values)
            { (Give(Entity.Fragments, Entity.Composition.Fragments, Values), ...); };
            Ids[Row] = {Id};
            Tracings[Row] = {{HandleOf((Id + 1) % 6).Index, 1}};
            GiveAll(Healths[Row], Looks[Row]);
            if (Id < 6) GiveAll(Ids[Row], Tracings[Row]);
            if (Id < 4) GiveAll(Numbers[Row], Holders[Row]);
            if (Id >= 4) Entity.Composition.Tags.Types = {FDyingTag::StaticStruct()};
            Give(Entity.Shared, Entity.Composition.SharedFragments, Teams[Id / 4]);
            Give(Entity.ConstShared, Entity.Composition.ConstSharedFragments, Limits);
            RowOf[Id] = Row++;
        }
    }

    TArray<FAgentTaskSnapshotRecord> Tasks;
    Tasks.AddDefaulted_GetRef().MyTaskID = 5;
    TUniquePtr<Mbsnap::FMatchRecorder> Recorder = MakeRecorder(Peer, *Manager);
    Recorder->Skipped.Add(FVisualizing::StaticStruct());
    int64 Tick = 0;
    std::map<std::string, std::function<void()>> Known;
    Known["start"] = [&] { Recorder->Start(); };
    Known["stop"] = [&] { Recorder->Stop(); };
    Known["destroy"] = [&] { Recorder.Reset(); };
    Known["step"] = [&]
    {
        ++Tick;
        for (FHealth& Health : Healths) --Health.Current;
    };
    Known["record"] = [&] { Recorder->Record(Tick, Tasks); };
    Known["checkpoint"] = [&] { Recorder->Checkpoint(Tick, L"Movement"); };
    Known["note"] = [&] { Recorder->Note(Tick, L"resync"); };
    Known["flush"] = [&] { std::cout << Recorder->Flush(); };
    Known["hurt"] = [&]
    {
        if (bClient) --Healths[RowOf[4]].Current;
    };
    Known["nudge"] = [&] { Holders[RowOf[2]].Orders[0].Delay = std::nextafter(0.1F, bClient ? 1.0F : 0.1F); };
    Known["unname"] = [&] { Ids[RowOf[0]] = Ids[RowOf[4]] = {-1}; };
    Known["hide"] = [&] { Numbers[RowOf[2]].Hidden = bClient ? 1 : 0; };
    for (const std::string& Action : Actions)
    {
        // A console command may have one argument, after an equals sign.
        const auto Equals = Action.find('=');
        TArray<FString> Arguments;
        if (Equals != Action.npos) Arguments.Add(Action.substr(Equals + 1));
        if (Action.starts_with("mbsnap."))
        {
            FAutoConsoleCommand::All.at(Action.substr(0, Equals))(Arguments);
        }
        else
        {
            Known.at(Action)();
        }
    }
    return 0;
}

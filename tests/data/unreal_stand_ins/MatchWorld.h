// One peer's seven entities and three tasks, for Match.cpp. A client has its own handles, chunks, letter case, editor
// prefix and order in sets and tasks, none of which is a desync.
#pragma once

#include <cstring>
#include <random>

#include "MatchTypes.h"

struct FWorld
{
    static constexpr int32 Count = 7;

    explicit FWorld(bool bInIsClient) : bIsClient(bInIsClient)
    {
        // Padding would differ between runs, as it may in a game, and the tests want it to differ only on purpose.
        std::memset(static_cast<void*>(Holders), 0, Count * sizeof(FHolders));
        for (int32 Row = 0; Row < Count; ++Row) Fill(*new (Holders + Row) FHolders);
        Spawn();
        GiveOrders();
    }
    ~FWorld() { std::destroy_n(Holders, Count), ::operator delete(Holders); }

    FEntityHandle HandleOf(int32 Id) const { return {bIsClient ? 9 - Id : 1 + Id, 1}; }

    void Fill(FHolders& Held)
    {
        for (int32 Id : {3, 1})
        {
            Held.Counts.Add(Id);
            Held.Path.Add({double(Id), 0, 0.25});
            Held.Causers.Add(HandleOf(Id));
            Held.Seen.push_back(HandleOf(bIsClient ? Id : 4 - Id));
            // Both keys are dead entities, and so are recorded alike.
            Held.Threats.FindOrAdd({Id, 2}, bIsClient ? Id : 4 - Id);
        }
        // The same map, but for its order and the sign of its NaN.
        if (bIsClient) Held.Weights.FindOrAdd(L"Near", 2);
        Held.Weights.FindOrAdd(L"Far", bIsClient ? -NAN : NAN);
        Held.Weights.FindOrAdd(L"Near", 2);
        Held.Poses.FindOrAdd(1, L"Idle");
        Held.Poses.FindOrAdd(2, L"Run");
        Held.Orders = {Order};
        Held.Effects = {{L"Hand", {}, {}, Doomed.get()}, {L"Head", {}, {Order, {1.5F, {}}}, nullptr}};
        Held.Words = {L"a, b", L""};
        Held.Queue[1] = Order;
        Held.Leader = HandleOf(5);
        Held.Stale = {HandleOf(5).Index, 2};
        Held.Label = L"Red Team";
        Held.Title = {L"Sir"};
        Held.Name = Held.Pair[0] = bIsClient ? L"ARCHER" : L"Archer";
        Held.Pair[1] = L"Bow";
        Held.Placed = &*Placed;
        Held.Spawned = &Spawned;
        Held.Gone = Held.Raw = Held.Interface.Object = Doomed.get();
        Held.Soft = {bIsClient ? &Spawned : nullptr, {L"/Game/Mesh", L"Mesh"}};
        Held.SoftActor.Path = {Map.Name, L"Map", L"Level.Gate"};
        Held.Maybe = 1.5F;
        Held.Payload.InitializeAs(FOrder::StaticStruct(), reinterpret_cast<const uint8*>(&Order));
        Held.Tree = {1, {{2, {{(int64(1) << 60) + 3, {}}}}}};
    }

    // Entities 0 to 3 are one archetype, and 4 and 5 another. The query does not match 6.
    void Spawn()
    {
        using FChunks = std::vector<std::vector<int32>>;
        int32 Row = 0;
        for (const auto& Members :
            bIsClient ? FChunks{{5, 4}, {6}, {3}, {1, 0, 2}} : FChunks{{0, 1}, {2, 3}, {4, 5}, {6}})
        {
            const int32 First = Row, Kind = Members[0];
            std::vector<int32> Indexes;
            for (const int32 Id : Members)
            {
                Indexes.push_back(HandleOf(Id).Index);
                Ids[Row] = {Id};
                Tracings[Row] = {{HandleOf((Id + 1) % 6).Index, 1}};
                Looks[Row] = {bIsClient};
                RowOf[Id] = Row++;
            }
            FMassChunk& Chunk = Manager->AddChunk(Indexes);
            Chunk.AddColumns(Healths + First, Looks + First);
            if (Kind < 6) Chunk.AddColumns(Ids + First, Tracings + First);
            if (Kind < 4) Chunk.AddColumns(Numbers + First, Holders + First);
            if (Kind >= 4) Chunk.AddTag(FDyingTag::StaticStruct());
            Chunk.AddShared(Teams + Kind / 4);
            Chunk.AddConstShared(&Limits);
        }
    }

    // Task 50 moves the agents 2 and 3, task -7 has agent 4 chase 5, and task 60 tracks nobody.
    void GiveOrders()
    {
        for (const int32 Id : bIsClient ? std::vector{60, -7, 50} : std::vector{50, -7, 60})
            Tasks.AddDefaulted_GetRef().MyTaskID = Id;
        Task(50).TemplateKey = L"/Game/Move.Move_C";
        Task(50).Locations = {{1, 2, 3}, {4, 5, 6}};
        Task(50).GoalActorPaths = {L"/Game/Map.Gate"};
        Task(50).CustomPaths = {{{{7, 8, 9}}}, {}};
        for (const int32 Id : {2, 3}) Task(50).TrackedAgents.AddDefaulted_GetRef().UniqueID = bIsClient ? 5 - Id : Id;
        Task(-7).TaskType = EBPTaskSnapshotType::ChaseAttack;
        Task(-7).TargetUID = 5;
        Task(-7).TrackedAgents.AddDefaulted_GetRef().UniqueID = 4;
    }

    FAgentTaskSnapshotRecord& Task(int32 Id)
    {
        return *std::find_if(Tasks.begin(), Tasks.end(), [Id](auto& Each) { return Each.MyTaskID == Id; });
    }

    // Collect the placed object, and load one called Name at the same address. Every weak pointer gets the new one.
    void Reload(FName Name)
    {
        Placed.emplace(UObject{&Tower, Name, &Map});
        for (int32 Row = 0; Row < Count; ++Row) Holders[Row].Placed = &*Placed;
    }

    // Give the containers, names, objects and the instanced struct random contents, which depend only on Seed.
    void Shuffle(unsigned Seed)
    {
        std::mt19937 Dice(Seed);
        const auto Below = [&](int32 Limit) { return int32(Dice() % Limit); };
        const auto AnyName = [&] { return FName(*FString::Printf(Below(2) ? L"Name%d" : L"NAME%d", Below(5))); };
        const auto AnyOrder = [&] { return FOrder{Below(4) ? float(Below(9)) / 8 : -NAN, HandleOf(Below(8))}; };
        const auto Refill = [&](auto& Array, auto Make)
        {
            Array.Empty();
            for (int32 Left = Below(4); Left > 0; --Left) Array.Add(Make());
        };
        const auto AnyEffect = [&]
        {
            FEffect Effect{AnyName(), {}, {}, nullptr};
            auto* Bytes = reinterpret_cast<uint8*>(&Effect.Numbers);
            std::generate_n(Bytes, sizeof(FNumbers), [&] { return uint8(Below(3) ? Dice() : 0); });
            Refill(Effect.Orders, AnyOrder);
            return Effect;
        };

        // An object or its outer may be renamed. Or it is collected, and another takes its address.
        if (Below(3) == 0) Placed->Name = AnyName();
        if (Below(3) == 0) Map.Name = AnyName();
        if (Below(3) == 0) Reload(AnyName());
        // That can happen to the type of an instanced struct too, if a Blueprint made it.
        const bool bIsOrder = Below(2);
        PayloadType.emplace(UScriptStruct{{"Made", [](const void*) { return ""; }, sizeof(FOrder)}});
        PayloadType->Properties = (bIsOrder ? FOrder::StaticStruct() : FHealth::StaticStruct())->Properties;
        Order = AnyOrder();
        for (FHolders& Held : std::span(Holders, Count))
        {
            Refill(Held.Counts, [&] { return Below(100); });
            Refill(Held.Path, [&] { return FVector{double(Below(9)), -0.0, 1e300}; });
            Refill(Held.Orders, AnyOrder);
            Refill(Held.Effects, AnyEffect);
            Held.Queue[Below(2)] = AnyOrder();
            Held.Name = AnyName();
            Held.Soft.Path = {AnyName(), AnyName()};
            Held.Payload.InitializeAs(&*PayloadType, reinterpret_cast<const uint8*>(&Order));
        }
        Refill(Task(50).Locations, [&] { return FVector{double(Below(9)), 1, 2}; });
    }

    const bool bIsClient;
    UClass Tower{{"Tower", {}}};
    UObject Map{&Tower, bIsClient ? L"/Game/UEDPIE_1_Map" : L"/Game/UEDPIE_0_Map"};
    std::optional<UObject> Placed{{&Tower, L"Gate", &Map}};
    UObject Spawned{&Tower, bIsClient ? L"Tower_7" : L"Tower_2", &Map, true};
    UObject Config{&Tower, L"/Game/Config.Config"};
    std::unique_ptr<UObject> Doomed{new UObject{&Tower, L"/Game/Doomed.Doomed"}};  // only fragments point at it
    std::optional<UScriptStruct> PayloadType;
    FOrder Order{0.1F, HandleOf(2)};

    FDeterminism Ids[Count];
    FHealth Healths[Count];
    FTracing Tracings[Count];
    FNumbers Numbers[Count];
    FHolders* Holders = static_cast<FHolders*>(::operator new(Count * sizeof(FHolders)));
    FVisualizing Looks[Count];
    FTeam Teams[2] = {{1}, {2}};
    FLimits Limits{600, 0, &Config};
    int32 RowOf[Count];
    std::shared_ptr<FMassEntityManager> Manager = std::make_shared<FMassEntityManager>();
    TArray<FAgentTaskSnapshotRecord> Tasks;
};

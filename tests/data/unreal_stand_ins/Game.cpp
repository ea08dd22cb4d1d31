// One peer of a small battle: Game PEER TICKS_TO_KEEP ACTION...
// Each action applies to the current tick. On "Client", entity 4 loses 1 health too many in tick 7.
#include "MbsnapDump.h"

#include <iostream>

#include "Reflection.h"

struct FDeterminism
{
    GENERATED_BODY()
    int32 UniqueID = -1;
};
struct FHealth
{
    GENERATED_BODY()
    int32 Current = 100;
};
struct FTracing
{
    GENERATED_BODY()
    FMassEntityHandle TraceResult;
};
struct FTeam
{
    GENERATED_BODY()
    int32 index = 0;
};
struct APlayerState : UObject
{
    int32 PlayerId = 0;
};

REFLECT(Determinism, MEMBER(UniqueID), FIELD(UniqueID))
REFLECT(Health, MEMBER(Current), FIELD(Current))
REFLECT(Tracing, MEMBER(TraceResult), FIELD(TraceResult))
REFLECT(Team, MEMBER(index), FIELD(index))
REFLECT(MassEntityHandle, MEMBER(Index) + MEMBER(SerialNumber), FIELD(Index), FIELD(SerialNumber))
REFLECT(AgentTaskSnapshotRecord, MEMBER(MyTaskID) + MEMBER(TargetUID))
REFLECT(MbsnapTasks, MEMBER(TaskRecords))
REFLECT(MbsnapEntity, MEMBER(Handle) + MEMBER(Fragments))
REFLECT(MbsnapWorld, MEMBER(Entities) + MEMBER(TaskRecords))

#include "ManualExample.h"  // the test cuts it from docs/capturing.md
#include "Match.h"

struct FAgent
{
    FDeterminism Determinism;
    FHealth Health;
    FTracing Tracing;
    FTeam Team;
};

// Play the actions on the command line against MbsnapDump.h, or against the plugin's recorder for `match`.
int main(int Count, char** Arguments)
{
    if (Arguments[2] == std::string("match")) return PlayMatch(Arguments[1], {Arguments + 3, Arguments + Count});
    const std::string PeerName = Arguments[1];
    const FString Peer = std::wstring(PeerName.begin(), PeerName.end()).c_str();
    const bool bClient = PeerName == "Client";
    Mbsnap::FRecorder Recorder(TEXT("Match"), Peer, std::stoi(Arguments[2]));

    // Enough to fill several deflate blocks. Each peer has its own handles and order.
    constexpr int32 AgentCount = 200;
    const auto IndexOf = [&](int32 Id) { return bClient ? 1000 - Id : 1 + Id; };
    const auto Manager = std::make_shared<FMassEntityManager>();
    std::vector<FAgent> Agents(AgentCount);
    for (int32 Id = 0; Id < AgentCount; ++Id)
    {
        FAgent& Agent = Agents[Id] = {{Id}, {}, {{IndexOf((Id + 1) % AgentCount), 1}}, {Id % 2}};
        Manager->Entities[IndexOf(Id)].Fragments = {{FDeterminism::StaticStruct(), &Agent.Determinism},
            {FHealth::StaticStruct(), &Agent.Health}, {FTracing::StaticStruct(), &Agent.Tracing},
            {FTeam::StaticStruct(), &Agent.Team}};
    }

    TArray<FAgentTaskSnapshotRecord> Records;
    Records.AddDefaulted_GetRef().MyTaskID = 5;
    UClass PlayerClass{{"PlayerState", BODY(APlayerState, std::string(1, '\0') + MEMBER(PlayerId))}};
    APlayerState Player{{&PlayerClass}, 1};
    const APlayerState Rival{{&PlayerClass}, 2};
    const FTeam ConstTeam{3};
    FHealth& Health = Agents[0].Health;
    int64 Tick = 0;

    std::map<std::string, std::function<void()>> Actions;
    Actions["step"] = [&]
    {
        ++Tick;
        for (FAgent& Agent : Agents) --Agent.Health.Current;
        if (bClient && Tick == 7) --Agents[4].Health.Current;
    };
    Actions["rewind"] = [&] { Tick -= 2; };
    Actions["heal"] = [&] { Health.Current = 500; };
    Actions["world"] = [&] { RecordWorld(Recorder, *Manager, Records, Tick); };
    Actions["health"] = [&] { Recorder.RecordStruct(Health, Tick); };
    Actions["others"] = [&]
    {
        Recorder.RecordStruct(ConstTeam, Tick);
        Recorder.RecordTasks(Records, Tick);
        Recorder.RecordObject(Player, Tick);
        Recorder.RecordObject(Rival, Tick, TEXT("Rival"));
    };
    Actions["flush"] = [&] { std::cout << Recorder.Flush(); };
    Actions["delete-saved"] = [&] { std::filesystem::remove_all("Saved"); };
    Actions["dump-health"] = [&] { std::cout << Mbsnap::DumpStruct(Health, Peer, Tick); };
    Actions["dump-tasks"] = [&] { std::cout << Mbsnap::DumpTasks(Records, Peer, Tick); };
    Actions["dump-others"] = [&]
    {
        std::cout << Mbsnap::DumpStruct(ConstTeam, Peer, Tick) << Mbsnap::DumpTasks(Records, Peer, Tick)
                  << Mbsnap::DumpObject(Player, Peer, Tick) << Mbsnap::DumpObject(Rival, Peer, Tick, TEXT("Rival"));
    };
    Actions["save"] = [&]
    {
        std::cout << Mbsnap::Save(
            Peer, Tick, [&](FArchive& Archive) { FHealth::StaticStruct()->SerializeItem(Archive, &Health, nullptr); });
    };
    for (int Index = 3; Index < Count; ++Index) Actions.at(Arguments[Index])();
}

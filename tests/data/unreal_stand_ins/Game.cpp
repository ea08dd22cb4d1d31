// One peer of a small battle: Game PEER TICKS_TO_KEEP ACTION...
// Each action applies to the current tick. On "Client", entity 4 loses 1 health too many in tick 7.
#include "MbsnapDump.h"

#include <iostream>

#include "CommonTypes.h"

struct APlayerState : UObject
{
    int32 PlayerId = 0;
};

REFLECT(MbsnapTasks, MEMBER(TaskRecords))
REFLECT(MbsnapEntity, MEMBER(Handle) + MEMBER(Fragments))
REFLECT(MbsnapWorld, MEMBER(Entities) + MEMBER(TaskRecords))

#include "ManualExample.h"  // the test cuts it from docs/dumps.md

// Play the actions on the command line against MbsnapDump.h.
int main(int Count, char** Arguments)
{
    const std::string PeerName = Arguments[1];
    const FString Peer = std::wstring(PeerName.begin(), PeerName.end()).c_str();
    const bool bClient = PeerName == "Client";
    Mbsnap::FRecorder Recorder(TEXT("Match"), Peer, std::stoi(Arguments[2]));

    // Enough to fill several deflate blocks. Each peer has its own handles and order.
    constexpr int32 AgentCount = 200;
    const auto IndexOf = [&](int32 Id) { return bClient ? 1000 - Id : 1 + Id; };
    const auto Manager = std::make_shared<FMassEntityManager>();
    std::vector<FDeterminism> Ids(AgentCount);
    std::vector<FHealth> Healths(AgentCount);
    std::vector<FTracing> Tracings(AgentCount);
    std::vector<FTeam> Teams(AgentCount);
    for (int32 Step = 0; Step < AgentCount; ++Step)
    {
        const int32 Id = bClient ? AgentCount - 1 - Step : Step;
        Ids[Id] = {Id};
        Tracings[Id] = {{IndexOf((Id + 1) % AgentCount), 1}};
        Teams[Id] = {Id % 2};
        Manager->AddChunk({IndexOf(Id)}).AddColumns(&Ids[Id], &Healths[Id], &Tracings[Id], &Teams[Id]);
    }

    TArray<FAgentTaskSnapshotRecord> Records;
    Records.AddDefaulted_GetRef().MyTaskID = 5;
    UClass PlayerClass{{"PlayerState", BODY(APlayerState, std::string(1, '\0') + MEMBER(PlayerId))}};
    APlayerState Player{{&PlayerClass}, 1};
    const APlayerState Rival{{&PlayerClass}, 2};
    const FTeam ConstTeam{3};
    FHealth& Health = Healths[0];
    int64 Tick = 0;

    std::map<std::string, std::function<void()>> Actions;
    Actions["step"] = [&]
    {
        ++Tick;
        for (FHealth& Each : Healths) --Each.Current;
        if (bClient && Tick == 7) --Healths[4].Current;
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

// Times the Unreal plugin's own code on the stand-ins, beside a plain copy of the same bytes. benchmarks/plugin.py
// builds and runs it. It prints the median milliseconds of the game thread, the copy and the worker, and the megabytes.
#include "CommonTypes.h"
#include "MbsnapMatchRecorder.h"

#include <cstring>
#include <ctime>
#include <numeric>
#include <random>

enum class EAttachment : uint8
{
    None,
    Socket
};

struct FQuat
{
    GENERATED_BODY()
    double X = 0, Y = 0, Z = 0, W = 1;
};

// An effect has 18 numbers of five kinds, with padding between them.
struct FEffect
{
    GENERATED_BODY()
    bool bEnable = true;
    FQuat Rotation;
    FVector Translation, Scale{1, 1, 1};
    EAttachment Attachment = EAttachment::Socket, Origin = EAttachment::None;
    int32 Quantity = 1;
    float Delay = 0, LifeSpan = 2, FadeIn = 0.25F, FadeOut = 0.5F;
};

struct FAttack
{
    GENERATED_BODY()
    TArray<FEffect> SpawnFx, SpawnProjectile, SpawnActor, PlaySound;
};

struct FNetworking
{
    GENERATED_BODY()
    FName Key;
};

struct FRelations
{
    GENERATED_BODY()
    FEntityHandle Target, Leader, LastAttacker;
};

FIELDS(Quat, FIELD(X), FIELD(Y), FIELD(Z), FIELD(W))
FIELDS(Effect, FIELD(bEnable), FIELD(Rotation), FIELD(Translation), FIELD(Scale), FIELD(Attachment), FIELD(Origin),
    FIELD(Quantity), FIELD(Delay), FIELD(LifeSpan), FIELD(FadeIn), FIELD(FadeOut))
FIELDS(Attack, FIELD(SpawnFx), FIELD(SpawnProjectile), FIELD(SpawnActor), FIELD(PlaySound))
FIELDS(Networking, FIELD(Key))
FIELDS(Relations, FIELD(Target), FIELD(Leader), FIELD(LastAttacker))

namespace
{
    constexpr int32 AgentCount = 10'000;
    constexpr int32 ChunkSize = 250;
    constexpr int32 UnitKinds = 20;

    // Agents that each have a task, a name, three handles to random others, and four arrays with one effect.
    struct FBattle
    {
        // Spawn the agents, and give each its order.
        FBattle()
        {
            std::mt19937 Dice(1);
            const auto AnyAgent = [&Dice]
            {
                return FEntityHandle{1 + static_cast<int32>(Dice() % AgentCount), 1};
            };
            for (int32 Id = 0; Id < AgentCount; ++Id)
            {
                Ids[Id] = {Id};
                Keys[Id] = {*FString::Printf(L"/Game/Units/DA_Unit_%d.DA_Unit_%d", Id % UnitKinds, Id % UnitKinds)};
                Relations[Id] = {AnyAgent(), AnyAgent(), AnyAgent()};
                Attacks[Id] = {{FEffect()}, {FEffect()}, {FEffect()}, {FEffect()}};
                FAgentTaskSnapshotRecord& Task = Tasks.AddDefaulted_GetRef();
                Task.MyTaskID = Id + 1;
                Task.TemplateKey = L"/Game/Orders/BP_MoveOrder.BP_MoveOrder_C";
                Task.TrackedAgents.AddDefaulted_GetRef().UniqueID = Id;
            }
            for (int32 First = 0; First < AgentCount; First += ChunkSize)
            {
                std::vector<int32> Indexes(ChunkSize);
                std::iota(Indexes.begin(), Indexes.end(), First + 1);
                Manager->AddChunk(Indexes).AddColumns(&Ids[First], &Keys[First], &Relations[First], &Attacks[First]);
            }
        }

        // Change something in every agent and task, as a tick would. The recorder and the copy each follow this.
        void Step()
        {
            for (int32 Id = 0; Id < AgentCount; ++Id)
            {
                Attacks[Id].SpawnFx[0].Delay += 0.03F;
                Tasks[Id].TrackedAgents[0].StuckCheckTimer += 0.03F;
            }
        }

        // Copy the fragments, the tasks and the contents of their arrays to Out, and return the address after them.
        char* CopyTo(char* Out) const
        {
            const auto Copy = [&Out](const auto* Items, std::size_t Count)
            {
                std::memcpy(Out, static_cast<const void*>(Items), Count * sizeof(*Items));
                Out += Count * sizeof(*Items);
            };
            Copy(Ids.data(), AgentCount);
            Copy(Keys.data(), AgentCount);
            Copy(Relations.data(), AgentCount);
            Copy(Attacks.data(), AgentCount);
            for (const FAttack& Attack : Attacks)
            {
                for (const auto* Effects :
                    {&Attack.SpawnFx, &Attack.SpawnProjectile, &Attack.SpawnActor, &Attack.PlaySound})
                {
                    Copy(Effects->GetData(), Effects->Num());
                }
            }
            Copy(Tasks.GetData(), AgentCount);
            for (const FAgentTaskSnapshotRecord& Task : Tasks)
            {
                Copy(Task.TrackedAgents.GetData(), Task.TrackedAgents.Num());
            }
            return Out;
        }

        std::shared_ptr<FMassEntityManager> Manager = std::make_shared<FMassEntityManager>();
        std::vector<FDeterminism> Ids{AgentCount};
        std::vector<FNetworking> Keys{AgentCount};
        std::vector<FRelations> Relations{AgentCount};
        std::vector<FAttack> Attacks{AgentCount};
        TArray<FAgentTaskSnapshotRecord> Tasks;
    };

    // Return the milliseconds of processor time that Clock has counted.
    double Milliseconds(clockid_t Clock)
    {
        timespec Now{};
        clock_gettime(Clock, &Now);
        return static_cast<double>(Now.tv_sec) * 1e3 + static_cast<double>(Now.tv_nsec) / 1e6;
    }

    // Return the middle one of these Times.
    double Median(std::vector<double> Times)
    {
        std::sort(Times.begin(), Times.end());
        return Times[Times.size() / 2];
    }
}

// Record and copy in turn, and print the medians. A stand-in's task runs on a thread of its own, for which the game
// thread waits. So only processor time tells the two apart, and no frame is dropped.
int main()
{
    FBattle Battle;
    FMassEntityManager& Manager = *Battle.Manager;
    FMassEntityQuery Query(Manager.AsShared());
    Query.AddRequirement<FDeterminism>(EMassFragmentAccess::ReadOnly);
    Mbsnap::FMatchRecorder Recorder(L"Server", Manager, Query, [&Manager](FMassEntityHandle Entity)
    {
        const FDeterminism* Fragment = Manager.GetFragmentDataPtr<FDeterminism>(Entity);
        return Fragment ? Fragment->UniqueID : -1;
    });
    Recorder.Start(5);

    std::vector<char> Copied(std::size_t{32} << 20);
    std::ptrdiff_t CopiedBytes = 0;
    std::vector<double> Recording, Copying, Working;
    for (int64 Tick = 0; Tick < 100; ++Tick)
    {
        Battle.Step();
        const double ProcessStart = Milliseconds(CLOCK_PROCESS_CPUTIME_ID);
        const double Start = Milliseconds(CLOCK_THREAD_CPUTIME_ID);
        Recorder.Record(Tick, Battle.Tasks);
        Recording.push_back(Milliseconds(CLOCK_THREAD_CPUTIME_ID) - Start);
        Working.push_back(Milliseconds(CLOCK_PROCESS_CPUTIME_ID) - ProcessStart - Recording.back());

        Battle.Step();
        const double CopyStart = Milliseconds(CLOCK_THREAD_CPUTIME_ID);
        CopiedBytes = Battle.CopyTo(Copied.data()) - Copied.data();
        Copying.push_back(Milliseconds(CLOCK_THREAD_CPUTIME_ID) - CopyStart);
        if (!Recorder.Checksum(Tick))
        {
            return 1;  // a frame that was dropped would look cheap
        }
    }
    std::cout << Median(Recording) << ' ' << Median(Copying) << ' ' << Median(Working) << ' ' << CopiedBytes / 1e6;
}

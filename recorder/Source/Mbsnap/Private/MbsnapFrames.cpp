#include "MbsnapFrames.h"

#include "MassExecutionContext.h"
#include "Misc/EngineVersionComparison.h"

// How to ask an archetype's composition for one sort of its types, which differs between engine versions.
#if UE_VERSION_OLDER_THAN(5, 6, 0)
#error "Mbsnap needs Unreal 5.6 or later, as MassBattle does"
#elif UE_VERSION_OLDER_THAN(5, 7, 0)
#define MBSNAP_TYPES(Name, BitSet) Name
#elif UE_VERSION_OLDER_THAN(5, 8, 0)
#define MBSNAP_TYPES(Name, BitSet) Get##Name()
#else
#define MBSNAP_TYPES(Name, BitSet) GetElementsBitSet().Get<BitSet>()
#endif

namespace Mbsnap
{
    // Prepare to fill the frames of InFile from one world, and describe the rows of tasks and their agents.
    FFrameFiller::FFrameFiller(
        FlightRecorder& InFile, FMassEntityManager& InManager, const FIdOf& InIdOf, bool bUsesShortcuts)
        : File(InFile),
          Manager(InManager),
          IdOf(InIdOf),
          OwnLayouts(InManager, InIdOf, EPointers::MayDangle, bUsesShortcuts),
          SharedLayouts(InManager, InIdOf, EPointers::AreAlive, bUsesShortcuts)
    {
        const UScriptStruct* Task = FAgentTaskSnapshotRecord::StaticStruct();
        TaskRows = DescribeCopy(TaskType, Task, OwnLayouts.MembersOf(Task, FName(TEXT("TrackedAgents"))));

        const UScriptStruct* Agent = FAgentTaskAgentStateRecord::StaticStruct();
        std::vector<Member> AgentMembers = OwnLayouts.MembersOf(Agent);
        // An agent's record does not say whose it is, so this member takes no bytes of it.
        AgentMembers.push_back(Member::Handle(TaskOfAgent, 0, 0, [this](const void*)
        {
            return CurrentTaskId;
        }));
        AgentRows = DescribeCopy(TrackedAgentType, Agent, std::move(AgentMembers));
    }

    // Add every entity that Query matches to the open frame, a chunk at a time.
    void FFrameFiller::AddEntities(FMassEntityQuery& Query, const TArray<const UScriptStruct*>& Skipped)
    {
        // Running deferred commands here would make a peer that records differ from one that does not.
        constexpr bool bFlushDeferredCommands = false;
        FMassExecutionContext Context(Manager, 0.0f, bFlushDeferredCommands);
        Query.ForEachEntityChunk(Context, [&](FMassExecutionContext& Chunk)
        {
            AddChunk(Chunk, Skipped);
        });
    }

    // Add the Tasks to the open frame by their MyTaskID, and the agents that they track by their UniqueID.
    void FFrameFiller::AddTasks(const TArray<FAgentTaskSnapshotRecord>& Tasks)
    {
        // The recorder goes over the tasks once for each container in them, so it gets only as many as stay in cache.
        constexpr int32 BatchSize = 32;
        for (int32 First = 0; First < Tasks.Num(); First += BatchSize)
        {
            const int32 End = FMath::Min(First + BatchSize, Tasks.Num());
            Ids.clear();
            for (int32 Index = First; Index < End; ++Index)
            {
                Ids.push_back(Tasks[Index].MyTaskID);
            }
            File.Add(TaskRows, Ids.data(), &Tasks[First], Ids.size());
            for (int32 Index = First; Index < End; ++Index)
            {
                const FAgentTaskSnapshotRecord& Task = Tasks[Index];
                CurrentTaskId = Task.MyTaskID;
                Ids.clear();
                for (const FAgentTaskAgentStateRecord& Agent : Task.TrackedAgents)
                {
                    Ids.push_back(Agent.UniqueID);
                }
                File.Add(AgentRows, Ids.data(), Task.TrackedAgents.GetData(), Ids.size());
            }
        }
    }

    // Add all the fragments and tags of one Chunk's entities to the open frame, except the types in Skipped.
    void FFrameFiller::AddChunk(const FMassExecutionContext& Chunk, const TArray<const UScriptStruct*>& Skipped)
    {
        Ids.clear();
        for (const FMassEntityHandle Entity : Chunk.GetEntities())
        {
            Ids.push_back(IdOf(Entity));
        }
        if (Ids.empty())
        {
            return;
        }
        // Call Add with each of the Structs that is not skipped.
        const auto ForEachType = [&Skipped](const auto& Structs, const auto& Add)
        {
            Structs.ExportTypes([&](const UScriptStruct* Struct)
            {
                if (!Skipped.Contains(Struct))
                {
                    Add(Struct);
                }
                return true;
            });
        };
        // A chunk has each fragment as an array, and one value of each shared one. So its first entity
        // leads to them all, and the query need not name every type beforehand.
        const FMassEntityHandle First = Chunk.GetEntity(0);
        const FMassArchetypeHandle Archetype = Manager.GetArchetypeForEntity(First);
        const FMassArchetypeCompositionDescriptor& Composition = Manager.GetArchetypeComposition(Archetype);
        ForEachType(Composition.MBSNAP_TYPES(Fragments, FMassFragmentBitSet), [&](const UScriptStruct* Struct)
        {
            const void* Column = Manager.GetFragmentDataStruct(First, Struct).GetMemory();
            File.Add(TypeOf(Struct, &OwnLayouts), Ids.data(), Column, Ids.size());
        });
        const auto AddShared = [&](const UScriptStruct* Struct)
        {
            const void* Value = Manager.GetSharedFragmentDataStruct(First, Struct).GetMemory();
            File.AddShared(TypeOf(Struct, &SharedLayouts), Ids.data(), Value, Ids.size());
        };
        ForEachType(Composition.MBSNAP_TYPES(SharedFragments, FMassSharedFragmentBitSet), AddShared);
        const auto AddConstShared = [&](const UScriptStruct* Struct)
        {
            const void* Value = Manager.GetConstSharedFragmentDataStruct(First, Struct).GetMemory();
            File.AddShared(TypeOf(Struct, &SharedLayouts), Ids.data(), Value, Ids.size());
        };
        ForEachType(Composition.MBSNAP_TYPES(ConstSharedFragments, FMassConstSharedFragmentBitSet), AddConstShared);
        ForEachType(Composition.MBSNAP_TYPES(Tags, FMassTagBitSet), [&](const UScriptStruct* Struct)
        {
            File.Add(TypeOf(Struct, nullptr), Ids.data(), nullptr, Ids.size());
        });
    }

    // Return the file's type for Struct, which Layouts describes when it is first met. That is null for a tag.
    FlightRecorder::Type FFrameFiller::TypeOf(const UScriptStruct* Struct, FLayouts* Layouts)
    {
        const auto [Entry, bIsNew] = Types.try_emplace(Struct);
        if (bIsNew)
        {
            const std::string Name = Utf8(Struct->GetName());
            Entry->second = Layouts ? File.AddType(Name, Struct->GetStructureSize(), Layouts->MembersOf(Struct))
                                    : File.AddTag(Name);
        }
        return Entry->second;
    }

    // Describe a Struct that the game fills anew in each tick, and return its type, which is called Name. Only its
    // Members are recorded, since the padding between them holds whatever that memory held before.
    FlightRecorder::Type FFrameFiller::DescribeCopy(
        const char* Name, const UScriptStruct* Struct, std::vector<Member> Members)
    {
        const std::size_t Size = Struct->GetStructureSize();
        Members.push_back(Member::Skip(0, Size));
        return File.AddType(Name, Size, Members);
    }
}

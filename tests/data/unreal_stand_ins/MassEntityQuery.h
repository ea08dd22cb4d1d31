#pragma once

#include "MassExecutionContext.h"

enum class EMassFragmentAccess
{
    ReadOnly
};

class FMassEntityQuery
{
    std::shared_ptr<FMassEntityManager> Manager;
    const UScriptStruct* Required = nullptr;

public:
    explicit FMassEntityQuery(const std::shared_ptr<FMassEntityManager>& InManager) : Manager(InManager) {}
    template <typename T>
    void AddRequirement(EMassFragmentAccess)
    {
        Required = T::StaticStruct();
    }

#if UE_VERSION_OLDER_THAN(5, 6, 0)
    void ForEachEntityChunk(
        FMassEntityManager&, FMassExecutionContext& Context, const TFunction<void(FMassExecutionContext&)>& Function)
#else
    void ForEachEntityChunk(FMassExecutionContext& Context, const TFunction<void(FMassExecutionContext&)>& Function)
#endif
    {
        for (const auto& Chunk : Manager->Chunks)
        {
            Context.Entities = Chunk;
            if (Manager->Entities.at(Chunk[0].Index).Fragments.count(Required)) Function(Context);
        }
    }

    TArray<FMassEntityHandle> GetMatchingEntityHandles()
    {
        TArray<FMassEntityHandle> Handles;
        for (const auto& [Index, Archetype] : Manager->Entities)
            if (Archetype.Fragments.count(Required)) Handles.AddDefaulted_GetRef() = {Index, 1};
        return Handles;
    }
};

#pragma once

#include "MassEntityManager.h"

enum class EMassFragmentAccess { ReadOnly };

class FMassEntityQuery
{
    std::shared_ptr<FMassEntityManager> Manager;
    const UScriptStruct* Required = nullptr;

public:
    explicit FMassEntityQuery(const std::shared_ptr<FMassEntityManager>& InManager) : Manager(InManager) {}
    template <typename T> void AddRequirement(EMassFragmentAccess) { Required = T::StaticStruct(); }

    TArray<FMassEntityHandle> GetMatchingEntityHandles()
    {
        TArray<FMassEntityHandle> Handles;
        for (const auto& [Index, Archetype] : Manager->Entities)
            if (Archetype.Fragments.count(Required)) Handles.AddDefaulted_GetRef() = {Index, 1};
        return Handles;
    }
};

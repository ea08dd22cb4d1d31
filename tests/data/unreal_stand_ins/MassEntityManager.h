#pragma once

#include <memory>

#include "StructUtils/StructView.h"

struct FMassEntityHandle
{
    GENERATED_BODY()
    int32 Index = 0;
    int32 SerialNumber = 0;
};

struct FMassArchetypeHandle
{
    std::map<const UScriptStruct*, void*> Fragments;
};

struct FMassEntityManager : std::enable_shared_from_this<FMassEntityManager>
{
    std::shared_ptr<FMassEntityManager> AsShared() { return shared_from_this(); }
    bool IsProcessing() const { return false; }
    FMassArchetypeHandle GetArchetypeForEntity(FMassEntityHandle Entity) const { return Entities.at(Entity.Index); }

    static void ForEachArchetypeFragmentType(const FMassArchetypeHandle& Archetype, TFunction<void(const UScriptStruct*)> Function)
    {
        for (const auto& Fragment : Archetype.Fragments) Function(Fragment.first);
    }

    FStructView GetFragmentDataStruct(FMassEntityHandle Entity, const UScriptStruct* FragmentType) const
    {
        return {Entities.at(Entity.Index).Fragments.at(FragmentType)};
    }

    std::map<int32, FMassArchetypeHandle> Entities;
};

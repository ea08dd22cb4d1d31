#pragma once

#include <memory>

#include "Misc/EngineVersionComparison.h"
#include "StructUtils/StructView.h"

struct FMassEntityHandle
{
    GENERATED_BODY()
    int32 Index = 0;
    int32 SerialNumber = 0;
};

struct FMassTypes
{
    std::vector<const UScriptStruct*> Types;
    void ExportTypes(TFunctionRef<bool(const UScriptStruct*)> Callback) const
    {
        (void)std::all_of(Types.begin(), Types.end(), Callback);
    }
};
struct FMassFragmentBitSet : FMassTypes
{
};
struct FMassTagBitSet : FMassTypes
{
};
struct FMassSharedFragmentBitSet : FMassTypes
{
};
struct FMassConstSharedFragmentBitSet : FMassTypes
{
};

struct FMassArchetypeCompositionDescriptor
{
    FMassFragmentBitSet Fragments;
    FMassTagBitSet Tags;
    FMassSharedFragmentBitSet SharedFragments;
    FMassConstSharedFragmentBitSet ConstSharedFragments;
#if UE_VERSION_OLDER_THAN(5, 7, 0)
#elif UE_VERSION_OLDER_THAN(5, 8, 0)
    auto& GetFragments() const { return Fragments; }
    auto& GetTags() const { return Tags; }
    auto& GetSharedFragments() const { return SharedFragments; }
    auto& GetConstSharedFragments() const { return ConstSharedFragments; }
#else
    auto& GetElementsBitSet() const { return *this; }
    template <typename T>
    T Get() const
    {
        return std::get<T>(std::tuple(Fragments, Tags, SharedFragments, ConstSharedFragments));
    }
#endif
};

// Unlike the engine's, each entity has its own, which holds the addresses of its fragments.
struct FMassArchetypeHandle
{
    std::map<const UScriptStruct*, void*> Fragments, Shared, ConstShared;
    FMassArchetypeCompositionDescriptor Composition;
};

struct FMassEntityManager : std::enable_shared_from_this<FMassEntityManager>
{
    std::shared_ptr<FMassEntityManager> AsShared() { return shared_from_this(); }
    bool IsProcessing() const { return false; }
    FMassArchetypeHandle GetArchetypeForEntity(FMassEntityHandle Entity) const { return Entities.at(Entity.Index); }

    static void ForEachArchetypeFragmentType(
        const FMassArchetypeHandle& Archetype, TFunction<void(const UScriptStruct*)> Function)
    {
        for (const auto& Fragment : Archetype.Fragments) Function(Fragment.first);
    }

    FStructView GetFragmentDataStruct(FMassEntityHandle Entity, const UScriptStruct* FragmentType) const
    {
        return {Entities.at(Entity.Index).Fragments.at(FragmentType)};
    }

    template <typename T>
    T* GetFragmentDataPtr(FMassEntityHandle Entity) const
    {
        return static_cast<T*>(GetFragmentDataStruct(Entity, T::StaticStruct()).Memory);
    }
    FConstStructView GetSharedFragmentDataStruct(FMassEntityHandle Entity, const UScriptStruct* Type) const
    {
        return {Entities.at(Entity.Index).Shared.at(Type)};
    }
    FConstStructView GetConstSharedFragmentDataStruct(FMassEntityHandle Entity, const UScriptStruct* Type) const
    {
        return {Entities.at(Entity.Index).ConstShared.at(Type)};
    }
    const FMassArchetypeCompositionDescriptor& GetArchetypeComposition(const FMassArchetypeHandle& Archetype) const
    {
        return Archetype.Composition;
    }
    bool IsEntityActive(FMassEntityHandle Entity) const
    {
        return Entities.count(Entity.Index) && Entity.SerialNumber == 1;
    }

    std::map<int32, FMassArchetypeHandle> Entities;
    std::vector<std::vector<FMassEntityHandle>> Chunks;
};

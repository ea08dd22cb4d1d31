#pragma once

#include <deque>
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

// Each version has only the way to its types that it does not deprecate, so that a wrong branch does not compile.
struct FMassArchetypeCompositionDescriptor
{
#if UE_VERSION_OLDER_THAN(5, 7, 0)
#elif UE_VERSION_OLDER_THAN(5, 8, 0)
    auto& GetFragments() const { return Fragments; }
    auto& GetTags() const { return Tags; }
    auto& GetSharedFragments() const { return SharedFragments; }
    auto& GetConstSharedFragments() const { return ConstSharedFragments; }

private:
#else
    auto& GetElementsBitSet() const { return *this; }
    template <typename T>
    T Get() const
    {
        return std::get<const T&>(std::tie(Fragments, Tags, SharedFragments, ConstSharedFragments));
    }

private:
#endif
    friend struct FMassChunk;
    FMassFragmentBitSet Fragments;
    FMassTagBitSet Tags;
    FMassSharedFragmentBitSet SharedFragments;
    FMassConstSharedFragmentBitSet ConstSharedFragments;
};

// Not the engine's: some entities of one archetype, with the addresses of their fragments, which the game owns.
struct FMassChunk
{
    std::vector<FMassEntityHandle> Entities;
    std::map<const UScriptStruct*, void*> Columns, Shared, ConstShared;
    FMassArchetypeCompositionDescriptor Composition;

    template <typename... Types>
    void AddColumns(Types*... Firsts)
    {
        (Add(Columns, Composition.Fragments, Firsts), ...);
    }
    void AddShared(auto* Value) { Add(Shared, Composition.SharedFragments, Value); }
    void AddConstShared(auto* Value) { Add(ConstShared, Composition.ConstSharedFragments, Value); }
    void AddTag(const UScriptStruct* Tag) { Composition.Tags.Types.push_back(Tag); }

private:
    static void Add(auto& Addresses, FMassTypes& Set, auto* Address)
    {
        Addresses[Address->StaticStruct()] = Address;
        Set.Types.push_back(Address->StaticStruct());
    }
};

struct FMassArchetypeHandle
{
    const FMassChunk* Chunk;
};

struct FMassEntityManager : std::enable_shared_from_this<FMassEntityManager>
{
    std::shared_ptr<FMassEntityManager> AsShared() { return shared_from_this(); }
    bool IsProcessing() const { return false; }
    FMassArchetypeHandle GetArchetypeForEntity(FMassEntityHandle Entity) const { return {SlotOf(Entity).Chunk}; }

    static void ForEachArchetypeFragmentType(
        const FMassArchetypeHandle& Archetype, TFunction<void(const UScriptStruct*)> Function)
    {
        for (const auto& Column : Archetype.Chunk->Columns) Function(Column.first);
    }

    FStructView GetFragmentDataStruct(FMassEntityHandle Entity, const UScriptStruct* Type) const
    {
        const FSlot& Slot = SlotOf(Entity);
        const auto Column = Slot.Chunk->Columns.find(Type);
        if (Column == Slot.Chunk->Columns.end()) return {nullptr};
        return {static_cast<uint8*>(Column->second) + Slot.Row * Type->GetStructureSize()};
    }

    template <typename T>
    T* GetFragmentDataPtr(FMassEntityHandle Entity) const
    {
        return static_cast<T*>(GetFragmentDataStruct(Entity, T::StaticStruct()).Memory);
    }
    FConstStructView GetSharedFragmentDataStruct(FMassEntityHandle Entity, const UScriptStruct* Type) const
    {
        return {SlotOf(Entity).Chunk->Shared.at(Type)};
    }
    FConstStructView GetConstSharedFragmentDataStruct(FMassEntityHandle Entity, const UScriptStruct* Type) const
    {
        return {SlotOf(Entity).Chunk->ConstShared.at(Type)};
    }
    const FMassArchetypeCompositionDescriptor& GetArchetypeComposition(const FMassArchetypeHandle& Archetype) const
    {
        return Archetype.Chunk->Composition;
    }
    bool IsEntityActive(FMassEntityHandle Entity) const
    {
        return std::size_t(Entity.Index) < Slots.size() && Slots[Entity.Index].Chunk && Entity.SerialNumber == 1;
    }

    // The rest is not the engine's. Add a chunk for the entities with these Indexes, whose serial numbers are all 1.
    FMassChunk& AddChunk(const std::vector<int32>& Indexes)
    {
        FMassChunk& Chunk = Chunks.emplace_back();
        for (const int32 Index : Indexes)
        {
            Slots.resize(std::max<std::size_t>(Slots.size(), Index + 1));
            Slots[Index] = {&Chunk, int32(Chunk.Entities.size())};
            Chunk.Entities.push_back({Index, 1});
        }
        return Chunk;
    }
    std::deque<FMassChunk> Chunks;

private:
    struct FSlot
    {
        const FMassChunk* Chunk = nullptr;
        int32 Row = 0;
    };
    const FSlot& SlotOf(FMassEntityHandle Entity) const { return assert(IsEntityActive(Entity)), Slots[Entity.Index]; }
    std::vector<FSlot> Slots;
};

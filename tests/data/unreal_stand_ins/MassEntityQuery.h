#pragma once

#include "MassExecutionContext.h"

enum class EMassFragmentAccess
{
    ReadOnly
};

class UMassProcessor
{
};

struct FMassFragmentRequirements
{
    template <typename T>
    void AddRequirement(EMassFragmentAccess)
    {
        Required = T::StaticStruct();
    }
    bool CheckValidity() const { return Required; }

protected:
    std::shared_ptr<FMassEntityManager> Manager;
    const UScriptStruct* Required = nullptr;
};

class FMassEntityQuery : public FMassFragmentRequirements
{
    bool bBelongsToProcessor = false;

public:
    explicit FMassEntityQuery(const std::shared_ptr<FMassEntityManager>& InManager) { Manager = InManager; }
    void RegisterWithProcessor(UMassProcessor&) { bBelongsToProcessor = true; }

    // Every context here is a local one. The engine fails a check for the first of these, and an ensure for the second.
    void ForEachEntityChunk(FMassExecutionContext& Context, const TFunction<void(FMassExecutionContext&)>& Function)
    {
        ensureMsgf(!bBelongsToProcessor, "the query of a processor runs outside it");
        ensureMsgf(Required, "the query is empty");
        for (const FMassChunk& Chunk : Manager->Chunks)
        {
            Context.Entities = Chunk.Entities;
            if (Chunk.Columns.count(Required)) Function(Context);
        }
    }

    TArray<FMassEntityHandle> GetMatchingEntityHandles()
    {
        TArray<FMassEntityHandle> Handles;
        for (const FMassChunk& Chunk : Manager->Chunks)
            if (Chunk.Columns.count(Required)) Handles.Append(Chunk.Entities.data(), int32(Chunk.Entities.size()));
        return Handles;
    }
};

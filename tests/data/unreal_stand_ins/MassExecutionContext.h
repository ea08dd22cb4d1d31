#pragma once

#include <span>

#include "MassEntityManager.h"

struct FMassExecutionContext
{
    // A recorder that ran the deferred commands would change the game.
    FMassExecutionContext(FMassEntityManager&, float = 0, bool bFlushDeferredCommands = true)
    {
        assert(!bFlushDeferredCommands);
    }
    auto& GetEntities() const { return Entities; }
    FMassEntityHandle GetEntity(int32 Index) const { return Entities[Index]; }
    std::span<const FMassEntityHandle> Entities;
};

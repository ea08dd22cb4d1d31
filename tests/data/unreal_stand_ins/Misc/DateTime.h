#pragma once

#include "CoreMinimal.h"

// The clock stands still, so every match starts in the same second unless a test sets it.
struct FDateTime
{
    static FDateTime UtcNow() { return {}; }
    FString ToString() const { return Setting("CLOCK", "2025.01.02-03.04.05"); }
};

#pragma once

#include "CoreMinimal.h"

// The clock stands still, so every match starts in the same second.
struct FDateTime
{
    static FDateTime UtcNow() { return {}; }
    FString ToString() const { return TEXT("2025.01.02-03.04.05"); }
};

#pragma once

#include "CoreMinimal.h"

struct FEngineVersion
{
    static FEngineVersion Current() { return {}; }
    FString ToString() const { return L"5.8.0-0+UE5"; }
};

#pragma once

#include "CoreMinimal.h"

struct FDeterminism
{
    GENERATED_BODY()
    int32 UniqueID = -1;
};

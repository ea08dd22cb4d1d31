#pragma once

#include "CoreMinimal.h"

struct FAgentTaskSnapshotRecord
{
    GENERATED_BODY()
    int32 MyTaskID = 0;
    int32 TargetUID = -1;
};

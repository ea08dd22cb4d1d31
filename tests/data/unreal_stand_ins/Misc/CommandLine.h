#pragma once

#include "CoreMinimal.h"

struct FCommandLine
{
    static const TCHAR* Get()
    {
        static const FString Line = Setting("COMMAND_LINE", "");
        return *Line;
    }
};

#pragma once

#include "CoreMinimal.h"

// Unlike the engine's, it keeps the struct in serialised form.
struct FInstancedStruct
{
    void InitializeAs(const UScriptStruct* InScriptStruct, const uint8* InStructMemory)
    {
        Type = InScriptStruct;
        Body = Type->Body(InStructMemory);
    }
    const UScriptStruct* Type = nullptr;
    std::string Body;
};

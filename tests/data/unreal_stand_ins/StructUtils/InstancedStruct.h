#pragma once

#include "CoreMinimal.h"

// Unlike the engine's, it keeps the struct in serialised form, beside the address that it was given.
struct FInstancedStruct
{
    GENERATED_BODY()
    bool IsValid() const { return Type; }
    const UScriptStruct* GetScriptStruct() const { return Type; }
    const uint8* GetMemory() const { return Memory; }

    void InitializeAs(const UScriptStruct* InScriptStruct, const uint8* InStructMemory)
    {
        Type = InScriptStruct;
        Memory = InStructMemory;
        Body = Type->Body(InStructMemory);
    }
    const UScriptStruct* Type = nullptr;
    const uint8* Memory = nullptr;
    std::string Body;
};

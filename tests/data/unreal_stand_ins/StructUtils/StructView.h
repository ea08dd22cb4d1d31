#pragma once

#include "CoreMinimal.h"

struct FStructView
{
    uint8* GetMemory() const { return static_cast<uint8*>(Memory); }
    void* Memory;
};

struct FConstStructView
{
    const uint8* GetMemory() const { return static_cast<const uint8*>(Memory); }
    const void* Memory;
};

#pragma once

#include "CoreMinimal.h"

struct FConsoleCommandWithArgsDelegate
{
    static auto CreateStatic(void (*Function)(const TArray<FString>&)) { return Function; }
};

struct FConsoleCommandDelegate
{
    static auto CreateStatic(void (*Function)())
    {
        return [=](const TArray<FString>&) { Function(); };
    }
};

struct FAutoConsoleCommand
{
    using FCommand = TFunction<void(const TArray<FString>&)>;
    FAutoConsoleCommand(const TCHAR* Name, const TCHAR* /*Help*/, FCommand Command)
    {
        All[FString(Name).Ascii()] = Command;
    }
    static inline std::map<std::string, FCommand> All;
};

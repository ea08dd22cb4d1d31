#pragma once

#include "CoreMinimal.h"

struct UWorld
{
    static FString RemovePIEPrefix(const FString& Source)
    {
        std::string Path = Source.Ascii();
        const auto At = Path.find("UEDPIE_");
        return At == Path.npos ? Path : Path.erase(At, sizeof "UEDPIE_0");
    }
};

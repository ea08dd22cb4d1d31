#pragma once

#include "CoreMinimal.h"

struct FConfigCacheIni
{
    // Add the value of each line +Key=Value in the Section of File.
    int32 GetArray(const TCHAR* Section, const TCHAR* Key, TArray<FString>& Values, const FString& File)
    {
        const std::string Head = (FString(L"[") + Section + L"]").Ascii(), Lead = (FString(L"+") + Key + L"=").Ascii();
        std::ifstream Lines(File.Ascii());
        bool bIsInSection = false;
        for (std::string Line; std::getline(Lines, Line);)
        {
            if (Line.starts_with('[')) bIsInSection = Line == Head;
            if (bIsInSection && Line.starts_with(Lead)) Values.Add(Line.substr(Lead.size()));
        }
        return Values.Num();
    }
};

inline FConfigCacheIni* GConfig = new FConfigCacheIni;
inline FString GGameIni = L"Config/DefaultGame.ini";

#pragma once

#include "CoreMinimal.h"

struct FParse
{
    // Return whether Stream has -Name as a whole word.
    static bool Param(const TCHAR* Stream, const TCHAR* Name)
    {
        return std::wcsstr(*(FString(L" ") + Stream + L" "), *(FString(L" -") + Name + L" "));
    }

    // A value is in quotes, or ends at a space. By default, a comma or a parenthesis ends it too.
    static bool Value(const TCHAR* Stream, const TCHAR* Match, FString& Found, bool bShouldStopOnSeparator = true)
    {
        const TCHAR* Start = std::wcsstr(Stream, Match);
        if (!Start) return false;
        Start += std::wcslen(Match);
        const TCHAR* Ends = *Start == L'"' ? (++Start, L"\"") : bShouldStopOnSeparator ? L" ,)" : L" ";
        Found = std::wstring(Start, std::wcscspn(Start, Ends)).c_str();
        return true;
    }
};

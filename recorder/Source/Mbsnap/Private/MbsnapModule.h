// What all of the module's own files need: its log, and the recorder's header.
#pragma once

#include "CoreMinimal.h"

THIRD_PARTY_INCLUDES_START
#include "MbsnapRecorder.h"
THIRD_PARTY_INCLUDES_END

DECLARE_LOG_CATEGORY_EXTERN(LogMbsnap, Log, All);

namespace Mbsnap
{
    class FMatchRecorder;

    // Every recorder that exists, for the console commands. The editor can play several peers in one process.
    extern TArray<FMatchRecorder*> AllRecorders;

    // Return Unreal's Text as the UTF-8 that the recorder takes.
    inline std::string Utf8(const FString& Text)
    {
        return TCHAR_TO_UTF8(*Text);
    }
}

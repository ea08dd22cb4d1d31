// The module itself, and its console commands.
#include "MbsnapModule.h"

#include "HAL/IConsoleManager.h"
#include "MbsnapMatchRecorder.h"
#include "MbsnapSettings.h"
#include "Modules/ModuleManager.h"

IMPLEMENT_MODULE(FDefaultModuleImpl, Mbsnap)
DEFINE_LOG_CATEGORY(LogMbsnap);

namespace Mbsnap
{
    TArray<FMatchRecorder*> AllRecorders;

    // Run the console command mbsnap.Start on every recorder. Its optional argument is how many ticks to keep whole.
    static void StartAll(const TArray<FString>& Arguments)
    {
        const std::optional<int32> TicksToKeep =
            Arguments.Num() != 0 ? ParseTicksToKeep(Arguments[0]) : FMatchRecorder::DefaultTicksToKeep;
        if (!TicksToKeep)
        {
            return;
        }
        UE_CLOG(AllRecorders.Num() == 0, LogMbsnap, Error, TEXT("The game has made no Mbsnap::FMatchRecorder"));
        for (FMatchRecorder* Recorder : AllRecorders)
        {
            Recorder->Start(*TicksToKeep);
        }
    }

    // Run the console command mbsnap.Flush on every recorder, and log why any of them could not flush.
    static void FlushAll()
    {
        // A flush may call OnMismatch, in which the game may destroy a recorder.
        const TArray<FMatchRecorder*> Recorders = AllRecorders;
        for (FMatchRecorder* Recorder : Recorders)
        {
            if (!AllRecorders.Contains(Recorder))
            {
                continue;
            }
            if (!Recorder->IsRecording())
            {
                UE_LOG(LogMbsnap, Error, TEXT("Not recording: run mbsnap.Start"));
            }
            else if (!Recorder->Flush())
            {
                UE_LOG(LogMbsnap, Error, TEXT("A write to the recording has failed"));
            }
        }
    }

    static FAutoConsoleCommand StartCommand(TEXT("mbsnap.Start"),
        TEXT("Starts recording. Optional: how many ticks to keep whole."),
        FConsoleCommandWithArgsDelegate::CreateStatic(&StartAll));
    static FAutoConsoleCommand FlushCommand(TEXT("mbsnap.Flush"), TEXT("Writes the ticks that are kept whole."),
        FConsoleCommandDelegate::CreateStatic(&FlushAll));
}

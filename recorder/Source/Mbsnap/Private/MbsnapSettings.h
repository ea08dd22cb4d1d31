// What a recording takes from its surroundings: the command line, the game's ini files, the build and the machine.
#pragma once

#include "MbsnapModule.h"

namespace Mbsnap
{
    // The plugin's switches on the command line, which work in a packaged game too.
    struct FSwitches
    {
        // Read them from this process's command line.
        FSwitches();

        // Return whether this run repeats a match, to be compared with a recording or watched in a debugger.
        bool IsReplay() const;

        std::optional<int32> TicksToKeep;  // set if any switch asks for a recording
        FString Match;
        FString Expect;  // a full path
        FString Trap;
        bool bUsesShortcuts = true;  // -MbsnapNoShortcuts turns them off, which must not change the recording
    };

    // Return the number of ticks in Text. If it has none, log an error and return nothing.
    std::optional<int32> ParseTicksToKeep(const FString& Text);

    // Return a full path at which no file is yet, such as Saved/Recordings/<Match>/<Peer>.mbrec.
    FString UnusedPath(const FString& Match, const FString& Peer, const FSwitches& Switches);

    // Return the options that suit this build and its Switches. The caller adds those that call it back.
    RecorderOptions OptionsFor(const FSwitches& Switches);

    // Record in File what sort of build and machine this is.
    void RecordFacts(FlightRecorder& File);

    // Declare in File the local state that the section [Mbsnap] of the game's ini files lists.
    void DeclareLocalState(FlightRecorder& File);
}

// Records one peer's Mass entities for a whole match. `mbsnap timeline` compares two recordings.
// No engine has compiled this plugin, only g++ against stand-ins. Call it from the game thread.
#pragma once

#include "CoreMinimal.h"
#include "MassEntityQuery.h"
#include "MbsnapDump.h"

namespace Mbsnap
{
    // Gives a live entity the id that it has on every peer, or -1. Handles differ between peers.
    using FIdOf = TFunction<int32(FMassEntityHandle)>;

    // One for each world, which it must not outlive. It costs nothing until Start or `mbsnap.Start`.
    class MBSNAP_API FMatchRecorder
    {
    public:
        static constexpr int32 DefaultTicksToKeep = 90;

        // The query chooses the entities. All that they have is recorded, whatever it requires.
        FMatchRecorder(const FString& InPeer, FMassEntityManager& InManager, const FMassEntityQuery& InQuery, FIdOf InIdOf);
        ~FMatchRecorder();

        // Opens a new file under Saved/Recordings, unless one is open.
        void Start(int32 TicksToKeep = DefaultTicksToKeep);

        // Closes the file. Frames that were not flushed are not written.
        void Stop();
        bool IsRecording() const;

        // At the end of a tick, or at a named place within it. No processor may be running.
        void Record(int64 Tick, const TArray<FAgentTaskSnapshotRecord>& Tasks = {});
        void Checkpoint(int64 Tick, const FString& Name);
        void Note(int64 Tick, const FString& Text);

        // Has the worker write the frames that are held. False if stopped, or if a write has failed so far.
        bool Flush();

        // Fragments and tags to leave out, such as those that only clients write.
        TArray<const UScriptStruct*> Skipped;

    private:
        struct FRecording;

        void AddEntities();
        void AddChunk(const FMassExecutionContext& Chunk);

        FString Peer;
        FMassEntityManager& Manager;
        FMassEntityQuery Query;
        FIdOf IdOf;
        TUniquePtr<FRecording> Recording;
    };
}

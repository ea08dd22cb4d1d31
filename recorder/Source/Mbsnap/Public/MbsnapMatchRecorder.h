// Records one peer's Mass entities for a whole match. `mbsnap timeline` compares two recordings.
// No engine has compiled this plugin, only g++ against stand-ins. Call it from the game thread.
#pragma once

#include "CoreMinimal.h"
#include "MassEntityQuery.h"
#include "MbsnapDump.h"

namespace Mbsnap
{
    // Return the id that a live entity has on every peer, or -1. Its handle will not do, as those differ between peers.
    using FIdOf = TFunction<int32(FMassEntityHandle)>;

    // Records the entities of one world, which it must not outlive. It costs nothing until Start or `mbsnap.Start`.
    class MBSNAP_API FMatchRecorder
    {
    public:
        static constexpr int32 DefaultTicksToKeep = 90;

        // Prepare to record the peer named InPeer, such as Server. The query chooses the entities, and all that they
        // have is recorded, whatever it requires.
        FMatchRecorder(
            const FString& InPeer, FMassEntityManager& InManager, const FMassEntityQuery& InQuery, FIdOf InIdOf);
        ~FMatchRecorder();

        // Open a new file under Saved/Recordings, unless one is open, and hold the last TicksToKeep ticks whole.
        void Start(int32 TicksToKeep = DefaultTicksToKeep);

        // Close the file. Frames that were not flushed are not written.
        void Stop();

        // Return whether a file is open. While none is, Record, Checkpoint and Note do nothing.
        bool IsRecording() const;

        // Record the entities and MassBattle's Tasks at the end of Tick. No processor may be running.
        void Record(int64 Tick, const TArray<FAgentTaskSnapshotRecord>& Tasks = {});

        // Record the entities at the place within Tick that Name stands for. No processor may be running.
        void Checkpoint(int64 Tick, const FString& Name);

        // Record an event, such as a command or a resync. mbsnap shows the notes near a desync.
        void Note(int64 Tick, const FString& Text);

        // Have the worker write the frames that are held. Return false if stopped, or if a write has failed so far.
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

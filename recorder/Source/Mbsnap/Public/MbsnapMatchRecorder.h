// Records one peer's Mass entities for a whole match. `mbsnap timeline` compares the peers' recordings.
// No engine has compiled this plugin, only g++ against stand-ins. Call it from the game thread.
#pragma once

#include "CoreMinimal.h"
#include "MassEntityQuery.h"
#include "MbsnapCommandText.h"
#include "MbsnapDump.h"

namespace Mbsnap
{
    // Return the id that a live entity has on every peer, or -1. Its handle will not do, as those differ between peers.
    using FIdOf = TFunction<int32(FMassEntityHandle)>;

    // Records the entities of one world, which it must not outlive. Until it is started, by Start, `mbsnap.Start` or a
    // switch such as -MbsnapRecord, its calls do nothing. No processor may be running while it records a frame.
    class MBSNAP_API FMatchRecorder
    {
    public:
        static constexpr int32 DefaultTicksToKeep = 90;

        // Prepare to record the peer named InPeer, such as Server, and start if a switch asks for that. Required is a
        // query, whose requirements choose the entities. All that those have is recorded, whatever it requires.
        // Peers that give the same name as InMatch share a folder. Without one, the folder is named after the time.
        FMatchRecorder(const FString& InPeer, FMassEntityManager& InManager, const FMassFragmentRequirements& Required,
            FIdOf InIdOf, const FString& InMatch = FString());
        ~FMatchRecorder();

        // Open a new file under Saved/Recordings, unless one is open, and hold the last TicksToKeep ticks whole.
        void Start(int32 TicksToKeep = DefaultTicksToKeep);

        // Close the file, and log an error if HasFailed. Frames that were not flushed are not written.
        void Stop();

        // Return whether it has been started, and not stopped since.
        bool IsRecording() const;

        // Record the entities and MassBattle's Tasks at the end of Tick.
        void Record(int64 Tick, const TArray<FAgentTaskSnapshotRecord>& Tasks = {});

        // Record the entities at the place within Tick that Name stands for.
        void Checkpoint(int64 Tick, const FString& Name);

        // Record a checkpoint that must equal the frame before it, such as one after rendering. If that frame is the
        // end of a tick, capture the Tasks as for that one.
        void CheckUnchanged(int64 Tick, const FString& Name, const TArray<FAgentTaskSnapshotRecord>& Tasks);

        // Return one number for the state at the end of Tick, to send to the other peers. It is unset until the worker
        // has got that far, so ask for a tick that lies a few back.
        TOptional<uint64> Checksum(int64 Tick) const;

        // Compare another peer's Checksum of Tick with ours, now or as soon as ours is ready.
        void Check(int64 Tick, uint64 TheirSum);

        // Say that the state was replaced by the server's, as of Tick.
        void Resync(int64 Tick);

        // Say that our own snapshot of the end of Tick was restored. The ticks that run again must equal their
        // earlier pass.
        void Rewind(int64 Tick);

        // Record a Player's Command in the Tick in which it is executed. CommandText writes one exactly.
        void Input(int64 Tick, int32 Player, const FString& Command);

        // Record something about this peer that could explain a desync. The build and the CPU are there already.
        void Fact(const FString& Name, const FString& Value);

        // Record any other event. mbsnap shows the notes near a desync.
        void Note(int64 Tick, const FString& Text);

        // Have the worker write the frames that are held. Return false if stopped, or if a write has failed so far.
        bool Flush();

        // Finish the worker's work here and now. A test that runs faster than real time needs this in each tick.
        void Wait();

        // Return whether a write has failed, or a check could not be made. Ask after Wait, and before Stop.
        bool HasFailed() const;

        // Fragments and tags to leave out altogether.
        TArray<const UScriptStruct*> Skipped;

        // Hears of a Tick in which Check, CheckUnchanged, Rewind or -MbsnapExpect has found a difference. That has
        // been logged by then, and the first one has started a flush. It may call the recorder, and even Stop.
        TFunction<void(int64 Tick)> OnMismatch;

    private:
        struct FRecording;

        void EndFrame(const TArray<FAgentTaskSnapshotRecord>* Tasks);
        void TellOfMismatches();

        FString Peer;
        FString Match;
        FMassEntityManager& Manager;
        FMassEntityQuery Query;
        FIdOf IdOf;
        TArray<int64> UntoldMismatches;
        TUniquePtr<FRecording> Recording;
    };
}

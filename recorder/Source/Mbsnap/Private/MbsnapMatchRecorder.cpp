#include "MbsnapMatchRecorder.h"

#include "MbsnapFrames.h"
#include "MbsnapSettings.h"

namespace Mbsnap
{
    // Log where the recorder has found a difference, as in "Mismatch in tick 249: Vitals.Health, id 37".
    static void LogMismatch(const Mismatch& At)
    {
        std::string Text = "Mismatch in tick " + std::to_string(At.Tick);
        Text += At.Checkpoint.empty() ? "" : " at " + At.Checkpoint;
        if (At.Member.empty())
        {
            Text += At.Id ? ": an entity on one side only" : ": another peer's checksum differs";
        }
        else
        {
            Text += ": " + At.Member;
        }
        Text += At.Id ? ", id " + std::to_string(*At.Id) : "";
        UE_LOG(LogMbsnap, Error, TEXT("%s"), UTF8_TO_TCHAR(Text.c_str()));
    }

    // Log the Address and Size of the trap's value, or that the trap is over if that is null. Then stop in a debugger,
    // if one is attached, so that the user can set a data breakpoint, or delete it.
    static void StopAtTrap(const void* Address, std::size_t Size)
    {
        const uint64 AsNumber = reinterpret_cast<std::uintptr_t>(Address);
        UE_CLOG(Address != nullptr, LogMbsnap, Display, TEXT("Trap: watch %d bytes at 0x%llx"),
            static_cast<int32>(Size), AsNumber);
        UE_CLOG(Address == nullptr, LogMbsnap, Display, TEXT("Trap: its tick is over"));
        // MbsnapTrap.gdb stops in this function, and no optimiser can inline a call through a volatile pointer.
        const auto volatile StopHere = &MbsnapTrap;
        StopHere(Address, Size);
        const bool bIsUnderThatScript = !FPlatformMisc::GetEnvironmentVariable(TEXT("MBSNAP_TRAP_SCRIPT")).IsEmpty();
        if (FPlatformMisc::IsDebuggerPresent() && !bIsUnderThatScript)
        {
            UE_DEBUG_BREAK();
        }
    }

    // Return a Command that fits a recording. A longer one ends with a checksum of it all, so that peers whose orders
    // differ only in the last of many units still have different texts.
    static std::string FittedCommand(const std::string& Command)
    {
        constexpr std::size_t RoomForChecksum = 32;
        if (Command.size() <= Detail::MostTextBytes)
        {
            return Command;
        }
        const std::string Start = Command.substr(0, Detail::MostTextBytes - RoomForChecksum);
        return Start + "... checksum " + std::to_string(Detail::Crc32(Command));
    }

    // All that exists only between Start and Stop. It is defined here to keep MbsnapRecorder.h out of the game's code.
    struct FMatchRecorder::FRecording
    {
        // Open the file of Owner's peer, which holds the last TicksToKeep ticks whole.
        FRecording(FMatchRecorder& Owner, int32 TicksToKeep, const FSwitches& Switches)
            : Path(UnusedPath(Owner.Match, Owner.Peer, Switches)),
              bAwaitsTrap(!Switches.Trap.IsEmpty()),
              File(Utf8(Path), static_cast<std::size_t>(FMath::Max(TicksToKeep, 0)), Options(Owner, Switches)),
              Filler(File, Owner.Manager, Owner.IdOf, Switches.bUsesShortcuts)
        {
            RecordFacts(File);
            DeclareLocalState(File);
        }

        // Return the options for the file, with which it reports to the log and to Owner.
        RecorderOptions Options(FMatchRecorder& Owner, const FSwitches& Switches)
        {
            RecorderOptions Made = OptionsFor(Switches);
            Made.OnMismatch = [&Owner](const Mismatch& At)
            {
                LogMismatch(At);
                Owner.UntoldMismatches.Add(At.Tick);
            };
            Made.OnTrap = [this](const void* Address, std::size_t Size)
            {
                bAwaitsTrap = false;
                StopAtTrap(Address, Size);
            };
            return Made;
        }

        FString Path;
        bool bAwaitsTrap;
        bool bLastFrameHadTasks = false;
        FlightRecorder File;
        FFrameFiller Filler;
    };

    // Remember what to record, let the console commands find this recorder, and start it if a switch says so.
    FMatchRecorder::FMatchRecorder(const FString& InPeer, FMassEntityManager& InManager,
        const FMassFragmentRequirements& Required, FIdOf InIdOf, const FString& InMatch)
        : Peer(InPeer), Match(InMatch), Manager(InManager), Query(InManager.AsShared()), IdOf(MoveTemp(InIdOf))
    {
        // A processor's query asserts outside that processor, and so does a copy. Its requirements alone do not.
        static_cast<FMassFragmentRequirements&>(Query) = Required;
        AllRecorders.Add(this);
        if (const std::optional<int32> TicksToKeep = FSwitches().TicksToKeep)
        {
            Start(*TicksToKeep);
        }
    }

    // Close an open file as Stop does, but without calling a game that is going away.
    FMatchRecorder::~FMatchRecorder()
    {
        OnMismatch = nullptr;
        Stop();
        AllRecorders.Remove(this);
    }

    // Open a new recording that holds the last TicksToKeep ticks whole, unless one is open. Log where it is, or else
    // what is wrong.
    void FMatchRecorder::Start(int32 TicksToKeep)
    {
        if (Recording)
        {
            return;
        }
        if (!Query.CheckValidity())
        {
            UE_LOG(LogMbsnap, Error, TEXT("Not recording: the query must require a fragment or a tag"));
            return;
        }
        const FSwitches Switches;
        Recording = MakeUnique<FRecording>(*this, TicksToKeep, Switches);
        // It goes on without a file, since the checksums need none and each write tries again.
        const bool bHasFile = FPaths::FileExists(Recording->Path);
        UE_CLOG(bHasFile, LogMbsnap, Display, TEXT("Recording to %s"), *Recording->Path);
        UE_CLOG(!bHasFile, LogMbsnap, Error, TEXT("Could not create %s"), *Recording->Path);
        const bool bLacksExpected = !Switches.Expect.IsEmpty() && !FPaths::FileExists(Switches.Expect);
        UE_CLOG(bLacksExpected, LogMbsnap, Error, TEXT("-MbsnapExpect names no file: %s"), *Switches.Expect);
    }

    // Close the recording, if one is open. A replay that logs no mismatch seems to agree, so log if it could not tell.
    void FMatchRecorder::Stop()
    {
        if (!Recording)
        {
            return;
        }
        Recording->File.Wait();
        UE_CLOG(Recording->bAwaitsTrap, LogMbsnap, Error, TEXT("The trap never fired. `mbsnap inspect %s` says why"),
            *Recording->Path);
        UE_CLOG(!Recording->bAwaitsTrap && HasFailed(), LogMbsnap, Error,
            TEXT("A write or a check has failed. `mbsnap inspect %s` says why"), *Recording->Path);
        Recording.Reset();
        TellOfMismatches();
    }

    // Return whether a recording is open, as it is between Start and Stop.
    bool FMatchRecorder::IsRecording() const
    {
        return Recording.IsValid();
    }

    // Record the entities and MassBattle's Tasks as the frame at the end of Tick, if a recording is open.
    void FMatchRecorder::Record(int64 Tick, const TArray<FAgentTaskSnapshotRecord>& Tasks)
    {
        if (Recording)
        {
            Recording->File.Begin(Tick);
            EndFrame(&Tasks);
        }
    }

    // Record the entities as the frame of the checkpoint Name within Tick, if a recording is open.
    void FMatchRecorder::Checkpoint(int64 Tick, const FString& Name)
    {
        if (Recording)
        {
            Recording->File.Begin(Tick, Utf8(Name));
            EndFrame(nullptr);
        }
    }

    // Record the checkpoint Name, which must equal the frame before it, if a recording is open. It has the Tasks only
    // if that frame had tasks, or the two could never be equal.
    void FMatchRecorder::CheckUnchanged(int64 Tick, const FString& Name, const TArray<FAgentTaskSnapshotRecord>& Tasks)
    {
        if (Recording)
        {
            Recording->File.BeginUnchanged(Tick, Utf8(Name));
            EndFrame(Recording->bLastFrameHadTasks ? &Tasks : nullptr);
        }
    }

    // Return the checksum of the end of Tick, or nothing if no recording is open or the worker has not got that far.
    TOptional<uint64> FMatchRecorder::Checksum(int64 Tick) const
    {
        const std::optional<std::uint64_t> Sum = Recording ? Recording->File.Checksum(Tick) : std::nullopt;
        return Sum ? TOptional<uint64>(static_cast<uint64>(*Sum)) : TOptional<uint64>();
    }

    // Compare another peer's checksum of Tick with ours, if a recording is open.
    void FMatchRecorder::Check(int64 Tick, uint64 TheirSum)
    {
        if (Recording)
        {
            Recording->File.Check(Tick, TheirSum);
            TellOfMismatches();
        }
    }

    // Record that the server's state of Tick has replaced ours, if a recording is open.
    void FMatchRecorder::Resync(int64 Tick)
    {
        if (Recording)
        {
            Recording->File.Resync(Tick);
        }
    }

    // Record that our own state of the end of Tick has been restored, if a recording is open.
    void FMatchRecorder::Rewind(int64 Tick)
    {
        if (Recording)
        {
            Recording->File.Rewind(Tick);
        }
    }

    // Record a Player's Command in Tick, if a recording is open.
    void FMatchRecorder::Input(int64 Tick, int32 Player, const FString& Command)
    {
        if (Recording)
        {
            Recording->File.Input(Tick, Player, FittedCommand(Utf8(Command)));
        }
    }

    // Record this peer's Value for Name, if a recording is open.
    void FMatchRecorder::Fact(const FString& Name, const FString& Value)
    {
        if (Recording)
        {
            Recording->File.Fact(Utf8(Name), Utf8(Value));
        }
    }

    // Record Text as an event of Tick, for mbsnap to show near a desync, if a recording is open.
    void FMatchRecorder::Note(int64 Tick, const FString& Text)
    {
        if (Recording)
        {
            Recording->File.Note(Tick, Utf8(Text));
        }
    }

    // Have the worker write the frames that are held. Return false if stopped, or if a write has failed so far.
    bool FMatchRecorder::Flush()
    {
        const bool bHasWrittenAll = Recording && Recording->File.Flush();
        TellOfMismatches();
        return bHasWrittenAll;
    }

    // Return once every frame is summed and judged and every flush is written, if a recording is open.
    void FMatchRecorder::Wait()
    {
        if (Recording)
        {
            Recording->File.Wait();
            TellOfMismatches();
        }
    }

    // Return whether a recording is open in which a write has failed, or a check could not be made.
    bool FMatchRecorder::HasFailed() const
    {
        return Recording && Recording->File.HasFailed();
    }

    // Fill the frame that has been begun with the entities, and with the Tasks unless that is null, and end it.
    void FMatchRecorder::EndFrame(const TArray<FAgentTaskSnapshotRecord>* Tasks)
    {
        Recording->Filler.AddEntities(Query, Skipped);
        if (Tasks)
        {
            Recording->Filler.AddTasks(*Tasks);
        }
        Recording->bLastFrameHadTasks = Tasks != nullptr;
        Recording->File.End();
        TellOfMismatches();
    }

    // Call OnMismatch for each mismatch that the game has not heard of. This is each caller's last step, and works on
    // copies, because the game may answer by stopping or destroying this recorder.
    void FMatchRecorder::TellOfMismatches()
    {
        if (UntoldMismatches.Num() == 0)
        {
            return;
        }
        const TArray<int64> Ticks = std::exchange(UntoldMismatches, {});
        if (const TFunction<void(int64)> Tell = OnMismatch)
        {
            for (const int64 Tick : Ticks)
            {
                Tell(Tick);
            }
        }
    }
}

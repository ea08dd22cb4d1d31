#include "MbsnapMatchRecorder.h"

#include "HAL/IConsoleManager.h"
#include "MassExecutionContext.h"
#include "MbsnapLayouts.h"
#include "Misc/DateTime.h"
#include "Misc/EngineVersionComparison.h"
#include "Modules/ModuleManager.h"

THIRD_PARTY_INCLUDES_START
#include "Compression/lz4.h"
THIRD_PARTY_INCLUDES_END

#include <unordered_map>

IMPLEMENT_MODULE(FDefaultModuleImpl, Mbsnap)
DEFINE_LOG_CATEGORY_STATIC(LogMbsnap, Log, All);

// How to ask an archetype's composition for one sort of its types, which differs between engine versions.
#if UE_VERSION_OLDER_THAN(5, 7, 0)
#define MBSNAP_TYPES(Name, BitSet) Name
#elif UE_VERSION_OLDER_THAN(5, 8, 0)
#define MBSNAP_TYPES(Name, BitSet) Get##Name()
#else
#define MBSNAP_TYPES(Name, BitSet) GetElementsBitSet().Get<BitSet>()
#endif

namespace Mbsnap
{
    // The editor can play several peers in one process, and a command is for them all.
    static TArray<FMatchRecorder*> AllRecorders;

    // Return options that give the recorder's work to the engine's task system, and compress with its LZ4 if possible.
    static RecorderOptions EngineOptions()
    {
        RecorderOptions Options;
        Options.Worker = [](std::function<void()> Task)
        {
            UE::Tasks::Launch(TEXT("MbsnapRecord"), MoveTemp(Task), UE::Tasks::ETaskPriority::BackgroundHigh);
        };
        // FCompression's zlib and LZ4 are too slow for a large frame in every tick, and a late worker
        // costs sums. Core's fast LZ4 is not exported from its DLL, so the editor keeps frames as they are.
#if IS_MONOLITHIC
        Options.Compress = [](const std::string& Raw, std::string& Out)
        {
            const int RawSize = static_cast<int>(Raw.size());
            const int MostBytes = LZ4_compressBound(RawSize);
            Out.resize(MostBytes);
            Out.resize(LZ4_compress_default(Raw.data(), Out.data(), RawSize, MostBytes));
            return !Out.empty();
        };
#endif
        return Options;
    }

    // Return Saved/Recordings/<time>/<Peer>.mbrec, with a number after the time if that file exists. It is a full path,
    // because the recorder does not open it through the engine.
    static FString UnusedPath(const FString& Peer)
    {
        const FString Saved = FPaths::ConvertRelativePathToFull(FPaths::ProjectSavedDir());
        const FString Folder = Saved / TEXT("Recordings") / FDateTime::UtcNow().ToString();
        const FString File = FPaths::MakeValidFileName(Peer) + TEXT(".mbrec");
        FString Path = Folder / File;
        for (int32 Number = 2; FPaths::FileExists(Path); ++Number)
        {
            Path = (Folder + FString::Printf(TEXT("-%d"), Number)) / File;
        }
        return Path;
    }

    // All that exists only between Start and Stop. It is defined here to keep MbsnapRecorder.h out of the game's code.
    struct FMatchRecorder::FRecording
    {
        FLayouts Layouts;
        FlightRecorder File;
        std::unordered_map<const UScriptStruct*, FlightRecorder::Type> Types;

        // Return the recorder's type for Struct, which is described when it is first met. A tag has no members.
        FlightRecorder::Type TypeOf(const UScriptStruct* Struct, bool bIsTag)
        {
            const auto [Entry, bIsNew] = Types.try_emplace(Struct);
            if (bIsNew)
            {
                const std::string Name = Utf8(Struct->GetName());
                Entry->second = bIsTag ? File.AddTag(Name)
                                       : File.AddType(Name, Struct->GetStructureSize(), Layouts.MembersOf(Struct));
            }
            return Entry->second;
        }
    };

    // Remember what to record for the peer named InPeer, and let the console commands find this recorder.
    FMatchRecorder::FMatchRecorder(
        const FString& InPeer, FMassEntityManager& InManager, const FMassEntityQuery& InQuery, FIdOf InIdOf)
        : Peer(InPeer), Manager(InManager), Query(InQuery), IdOf(MoveTemp(InIdOf))
    {
        AllRecorders.Add(this);
    }

    // Hide this recorder from the console commands. An open file is closed as by Stop.
    FMatchRecorder::~FMatchRecorder()
    {
        AllRecorders.Remove(this);
    }

    // Open a new recording that holds the last TicksToKeep ticks whole, and log its path, unless one is open.
    void FMatchRecorder::Start(int32 TicksToKeep)
    {
        if (!Recording)
        {
            const FString Path = UnusedPath(Peer);
            const auto KeptTicks = static_cast<std::size_t>(FMath::Max(TicksToKeep, 0));
            Recording.Reset(new FRecording{{Manager, IdOf}, {Utf8(Path), KeptTicks, EngineOptions()}, {}});
            UE_LOG(LogMbsnap, Display, TEXT("Recording to %s"), *Path);
        }
    }

    // Close the recording, if one is open. Frames that were not flushed are not written.
    void FMatchRecorder::Stop()
    {
        Recording.Reset();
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
            // Even if there are none, so that a lost task is not a lost blob.
            const TArray<uint8> Bytes = Private::OfStruct(FMbsnapTasks{Tasks}).Bytes;
            Recording->File.Begin(Tick);
            Recording->File.AddBlob("Tasks", Bytes.GetData(), Bytes.Num());
            AddEntities();
            Recording->File.End();
        }
    }

    // Record the entities as the frame of the checkpoint Name within Tick, if a recording is open.
    void FMatchRecorder::Checkpoint(int64 Tick, const FString& Name)
    {
        if (Recording)
        {
            Recording->File.Begin(Tick, Utf8(Name));
            AddEntities();
            Recording->File.End();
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
        return Recording && Recording->File.Flush();
    }

    // Add every entity that the query matches to the open frame, a chunk at a time.
    void FMatchRecorder::AddEntities()
    {
        // Running deferred commands here would make a peer that records differ from one that does not.
        constexpr bool bFlushDeferredCommands = false;
        FMassExecutionContext Context(Manager, 0.0f, bFlushDeferredCommands);
        const auto Add = [this](FMassExecutionContext& Chunk)
        {
            AddChunk(Chunk);
        };
#if UE_VERSION_OLDER_THAN(5, 6, 0)
        Query.ForEachEntityChunk(Manager, Context, Add);
#else
        Query.ForEachEntityChunk(Context, Add);
#endif
    }

    // Add all the fragments and tags of one Chunk's entities to the open frame, except the types in Skipped.
    void FMatchRecorder::AddChunk(const FMassExecutionContext& Chunk)
    {
        std::vector<int32> Ids;
        for (const FMassEntityHandle Entity : Chunk.GetEntities())
        {
            Ids.push_back(IdOf(Entity));
        }
        if (Ids.empty())
        {
            return;
        }
        // A chunk has each fragment as an array, and one value of each shared one. So its first entity
        // leads to them all, and the query need not name every type beforehand.
        const FMassEntityHandle First = Chunk.GetEntity(0);
        const auto OwnFragment = [&](const UScriptStruct* Struct)
        {
            return Manager.GetFragmentDataStruct(First, Struct).GetMemory();
        };
        const auto SharedFragment = [&](const UScriptStruct* Struct)
        {
            return Manager.GetSharedFragmentDataStruct(First, Struct).GetMemory();
        };
        const auto ConstSharedFragment = [&](const UScriptStruct* Struct)
        {
            return Manager.GetConstSharedFragmentDataStruct(First, Struct).GetMemory();
        };
        const auto NoMemory = [](const UScriptStruct*)
        {
            return nullptr;
        };

        // Record each of Types with AddFunction, which is Add or AddShared, from where MemoryOf says that it lies.
        const auto AddAll = [&](const auto& Types, auto AddFunction, auto MemoryOf)
        {
            Types.ExportTypes([&](const UScriptStruct* Struct)
            {
                if (!Skipped.Contains(Struct))
                {
                    const void* Memory = MemoryOf(Struct);
                    const FlightRecorder::Type Type = Recording->TypeOf(Struct, Memory == nullptr);
                    (Recording->File.*AddFunction)(Type, Ids.data(), Memory, Ids.size());
                }
                return true;
            });
        };
        const FMassArchetypeHandle Archetype = Manager.GetArchetypeForEntity(First);
        const FMassArchetypeCompositionDescriptor& Composition = Manager.GetArchetypeComposition(Archetype);
        AddAll(Composition.MBSNAP_TYPES(Fragments, FMassFragmentBitSet), &FlightRecorder::Add, OwnFragment);
        AddAll(Composition.MBSNAP_TYPES(SharedFragments, FMassSharedFragmentBitSet), &FlightRecorder::AddShared,
            SharedFragment);
        AddAll(Composition.MBSNAP_TYPES(ConstSharedFragments, FMassConstSharedFragmentBitSet),
            &FlightRecorder::AddShared, ConstSharedFragment);
        AddAll(Composition.MBSNAP_TYPES(Tags, FMassTagBitSet), &FlightRecorder::Add, NoMemory);
    }

    // Run the console command mbsnap.Start on every recorder. Its optional argument is how many ticks to keep whole.
    static void StartAll(const TArray<FString>& Arguments)
    {
        int32 TicksToKeep = FMatchRecorder::DefaultTicksToKeep;
        if (Arguments.Num() != 0 && (!LexTryParseString(TicksToKeep, *Arguments[0]) || TicksToKeep < 0))
        {
            UE_LOG(LogMbsnap, Error, TEXT("Not a number of ticks: %s"), *Arguments[0]);
            return;
        }
        UE_CLOG(AllRecorders.Num() == 0, LogMbsnap, Error, TEXT("The game has made no Mbsnap::FMatchRecorder"));
        for (FMatchRecorder* Recorder : AllRecorders)
        {
            Recorder->Start(TicksToKeep);
        }
    }

    // Run the console command mbsnap.Flush on every recorder, and log why any of them could not flush.
    static void FlushAll()
    {
        for (FMatchRecorder* Recorder : AllRecorders)
        {
            if (!Recorder->Flush())
            {
                const bool bIsRecording = Recorder->IsRecording();
                UE_CLOG(bIsRecording, LogMbsnap, Error, TEXT("A write to the recording has failed"));
                UE_CLOG(!bIsRecording, LogMbsnap, Error, TEXT("Not recording: run mbsnap.Start"));
            }
        }
    }

    static FAutoConsoleCommand StartCommand(TEXT("mbsnap.Start"),
        TEXT("Starts recording. Optional: how many ticks to keep whole."),
        FConsoleCommandWithArgsDelegate::CreateStatic(&StartAll));
    static FAutoConsoleCommand FlushCommand(TEXT("mbsnap.Flush"), TEXT("Writes the ticks that are kept whole."),
        FConsoleCommandDelegate::CreateStatic(&FlushAll));
}

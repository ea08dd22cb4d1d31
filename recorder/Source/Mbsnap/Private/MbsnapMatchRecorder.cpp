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
            Out.resize(LZ4_compressBound(static_cast<int>(Raw.size())));
            Out.resize(LZ4_compress_default(Raw.data(), Out.data(), static_cast<int>(Raw.size()), static_cast<int>(Out.size())));
            return !Out.empty();
        };
#endif
        return Options;
    }

    // In full, because the recorder does not open it through the engine.
    static FString UnusedPath(const FString& Peer)
    {
        const FString Folder = FPaths::ConvertRelativePathToFull(FPaths::ProjectSavedDir()) / TEXT("Recordings") / FDateTime::UtcNow().ToString();
        const FString File = FPaths::MakeValidFileName(Peer) + TEXT(".mbrec");
        FString Path = Folder / File;
        for (int32 Number = 2; FPaths::FileExists(Path); ++Number)
        {
            Path = (Folder + FString::Printf(TEXT("-%d"), Number)) / File;
        }
        return Path;
    }

    struct FMatchRecorder::FRecording
    {
        FLayouts Layouts;
        FlightRecorder File;
        std::unordered_map<const UScriptStruct*, FlightRecorder::Type> Types;
    };

    FMatchRecorder::FMatchRecorder(const FString& InPeer, FMassEntityManager& InManager, const FMassEntityQuery& InQuery, FIdOf InIdOf)
        : Peer(InPeer), Manager(InManager), Query(InQuery), IdOf(MoveTemp(InIdOf))
    {
        AllRecorders.Add(this);
    }

    FMatchRecorder::~FMatchRecorder()
    {
        AllRecorders.Remove(this);
    }

    void FMatchRecorder::Start(int32 TicksToKeep)
    {
        if (!Recording)
        {
            const FString Path = UnusedPath(Peer);
            Recording.Reset(new FRecording{{Manager, IdOf}, {Utf8(Path), static_cast<std::size_t>(FMath::Max(TicksToKeep, 0)), EngineOptions()}, {}});
            UE_LOG(LogMbsnap, Display, TEXT("Recording to %s"), *Path);
        }
    }

    void FMatchRecorder::Stop()
    {
        Recording.Reset();
    }

    bool FMatchRecorder::IsRecording() const
    {
        return Recording.IsValid();
    }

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

    void FMatchRecorder::Checkpoint(int64 Tick, const FString& Name)
    {
        if (Recording)
        {
            Recording->File.Begin(Tick, Utf8(Name));
            AddEntities();
            Recording->File.End();
        }
    }

    void FMatchRecorder::Note(int64 Tick, const FString& Text)
    {
        if (Recording)
        {
            Recording->File.Note(Tick, Utf8(Text));
        }
    }

    bool FMatchRecorder::Flush()
    {
        return Recording && Recording->File.Flush();
    }

    void FMatchRecorder::AddEntities()
    {
        // False, because running deferred commands here would make a peer that records differ from one that does not.
        FMassExecutionContext Context(Manager, 0.0f, false);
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
        const auto AddAll = [&](const auto& Types, auto Add, auto MemoryOf)
        {
            Types.ExportTypes([&](const UScriptStruct* Struct)
            {
                if (!Skipped.Contains(Struct))
                {
                    const void* Memory = MemoryOf(Struct);
                    const auto [Known, bNew] = Recording->Types.try_emplace(Struct);
                    if (bNew)
                    {
                        const std::string Name = Utf8(Struct->GetName());
                        Known->second = Memory ? Recording->File.AddType(Name, Struct->GetStructureSize(), Recording->Layouts.MembersOf(Struct)) : Recording->File.AddTag(Name);
                    }
                    (Recording->File.*Add)(Known->second, Ids.data(), Memory, Ids.size());
                }
                return true;
            });
        };
        const FMassArchetypeHandle Archetype = Manager.GetArchetypeForEntity(First);
        const FMassArchetypeCompositionDescriptor& Has = Manager.GetArchetypeComposition(Archetype);
        AddAll(Has.MBSNAP_TYPES(Fragments, FMassFragmentBitSet), &FlightRecorder::Add, [&](const UScriptStruct* Struct)
        {
            return Manager.GetFragmentDataStruct(First, Struct).GetMemory();
        });
        AddAll(Has.MBSNAP_TYPES(SharedFragments, FMassSharedFragmentBitSet), &FlightRecorder::AddShared, [&](const UScriptStruct* Struct)
        {
            return Manager.GetSharedFragmentDataStruct(First, Struct).GetMemory();
        });
        AddAll(Has.MBSNAP_TYPES(ConstSharedFragments, FMassConstSharedFragmentBitSet), &FlightRecorder::AddShared, [&](const UScriptStruct* Struct)
        {
            return Manager.GetConstSharedFragmentDataStruct(First, Struct).GetMemory();
        });
        AddAll(Has.MBSNAP_TYPES(Tags, FMassTagBitSet), &FlightRecorder::Add, [](const UScriptStruct*)
        {
            return nullptr;
        });
    }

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

    static void FlushAll()
    {
        for (FMatchRecorder* Recorder : AllRecorders)
        {
            if (!Recorder->Flush())
            {
                UE_LOG(LogMbsnap, Error, TEXT("%s"), Recorder->IsRecording() ? TEXT("A write to the recording has failed") : TEXT("Not recording: run mbsnap.Start"));
            }
        }
    }

    static FAutoConsoleCommand StartCommand(TEXT("mbsnap.Start"), TEXT("Starts recording. Optional: how many ticks to keep whole."), FConsoleCommandWithArgsDelegate::CreateStatic(&StartAll));
    static FAutoConsoleCommand FlushCommand(TEXT("mbsnap.Flush"), TEXT("Writes the ticks that are kept whole."), FConsoleCommandDelegate::CreateStatic(&FlushAll));
}

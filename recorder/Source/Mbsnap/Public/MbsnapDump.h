// Dumps structs, task records, objects and entities as tagged properties, for mbsnap.
// No engine has compiled this header, only g++ against stand-ins. Call it from the game thread.
#pragma once

#include "CoreMinimal.h"
#include "MassBattleBPTaskSnapshot.h"
#include "MassEntityManager.h"
#include "Misc/Compression.h"
#include "Misc/FileHelper.h"
#include "Misc/Paths.h"
#include "Serialization/MemoryWriter.h"
#include "Serialization/ObjectAndNameAsStringProxyArchive.h"
#include "StructUtils/InstancedStruct.h"
#include "StructUtils/StructView.h"
#include "Tasks/Task.h"
#include "MbsnapDump.generated.h"

// An array has no tags of its own, so it travels in a struct.
USTRUCT()
struct FMbsnapTasks
{
    GENERATED_BODY()

    UPROPERTY()
    TArray<FAgentTaskSnapshotRecord> TaskRecords;
};

USTRUCT()
struct FMbsnapEntity
{
    GENERATED_BODY()

    // Lets mbsnap's --handle tell which entity another one points at.
    UPROPERTY()
    FMassEntityHandle Handle;

    UPROPERTY()
    TArray<FInstancedStruct> Fragments;
};

USTRUCT()
struct FMbsnapWorld
{
    GENERATED_BODY()

    UPROPERTY()
    TArray<FMbsnapEntity> Entities;

    UPROPERTY()
    TArray<FAgentTaskSnapshotRecord> TaskRecords;
};

namespace Mbsnap
{
    namespace Private
    {
        struct FDump
        {
            FString Type;
            TArray<uint8> Bytes;
        };

        inline FDump Serialized(const FString& Type, TFunctionRef<void(FArchive&)> Serialize)
        {
            FDump Dump{Type, {}};
            FMemoryWriter Writer(Dump.Bytes);  // not persistent, so Transient members are written too
            FObjectAndNameAsStringProxyArchive Archive(Writer, false);
            Archive.ArNoDelta = true;  // members at their defaults as well
            Archive.ArNoIntraPropertyDelta = true;  // and whole maps and sets
            Serialize(Archive);
            return Dump;
        }

        // Saving changes nothing, but the engine's calls also load, so they take no const.
        template <typename T>
        FDump OfStruct(const T& Value)
        {
            return Serialized(T::StaticStruct()->GetName(), [&](FArchive& Archive)
            {
                T::StaticStruct()->SerializeItem(Archive, const_cast<T*>(&Value), nullptr);
            });
        }

        inline FDump OfObject(const UObject& Object)
        {
            UClass* Class = Object.GetClass();
            uint8* Data = reinterpret_cast<uint8*>(const_cast<UObject*>(&Object));
            return Serialized(Class->GetName(), [&](FArchive& Archive)
            {
                Class->SerializeTaggedProperties(Archive, Data, Class, nullptr);
            });
        }

        // The first type keeps the peer's folder. Other kinds go beside it, not inside it,
        // because `mbsnap timeline` reads subfolders and wants one file per tick.
        inline FString FolderFor(const FString& Peer, const FString& Type, const FString& Kind)
        {
            static TMap<FString, FString> FirstTypes;
            if (Kind.IsEmpty() && FirstTypes.FindOrAdd(Peer, Type) == Type)
            {
                return Peer;
            }
            return Peer + TEXT(".") + (Kind.IsEmpty() ? Type : Kind);
        }

        inline bool Write(const TArray<uint8>& Bytes, const FString& Folder, int64 Tick)
        {
            const FString Name = FString::Printf(TEXT("%lld.bin"), Tick);
            return FFileHelper::SaveArrayToFile(Bytes, *(FPaths::ProjectSavedDir() / TEXT("Dumps") / Folder / Name));
        }

        inline bool WriteDump(const FDump& Dump, const FString& Peer, int64 Tick, const FString& Kind)
        {
            return Write(Dump.Bytes, FolderFor(Peer, Dump.Type, Kind), Tick);
        }

        inline TArray<uint8> Compressed(TArray<uint8> Bytes)
        {
            int32 Size = FCompression::CompressMemoryBound(NAME_Zlib, Bytes.Num());
            TArray<uint8> Buffer;
            Buffer.SetNumUninitialized(Size);
            if (!FCompression::CompressMemory(NAME_Zlib, Buffer.GetData(), Size, Bytes.GetData(), Bytes.Num(), COMPRESS_BiasSpeed))
            {
                return Bytes;  // mbsnap reads these just as well
            }
            return TArray<uint8>(Buffer.GetData(), Size);  // a copy, to let go of the slack
        }
    }

    // These four write Saved/Dumps/<Peer>/<Tick>.bin at once, uncompressed.
    // A second type, or a dump with a Kind, goes to <Peer>.<Type> or <Peer>.<Kind>.
    inline bool Save(const FString& Peer, int64 Tick, TFunctionRef<void(FArchive&)> Serialize, const FString& Kind = FString())
    {
        return Private::WriteDump(Private::Serialized(TEXT("Custom"), Serialize), Peer, Tick, Kind);
    }

    template <typename T>
    bool DumpStruct(const T& Value, const FString& Peer, int64 Tick, const FString& Kind = FString())
    {
        return Private::WriteDump(Private::OfStruct(Value), Peer, Tick, Kind);
    }

    inline bool DumpTasks(const TArray<FAgentTaskSnapshotRecord>& Records, const FString& Peer, int64 Tick, const FString& Kind = FString())
    {
        return DumpStruct(FMbsnapTasks{Records}, Peer, Tick, Kind);
    }

    inline bool DumpObject(const UObject& Object, const FString& Peer, int64 Tick, const FString& Kind = FString())
    {
        return Private::WriteDump(Private::OfObject(Object), Peer, Tick, Kind);
    }

    // Copies each entity's fragments, but not its tags or its shared or sparse fragments.
    inline TArray<FMbsnapEntity> ListEntities(const FMassEntityManager& Manager, const TArray<FMassEntityHandle>& Handles)
    {
        ensureMsgf(!Manager.IsProcessing(), TEXT("Processors may be writing to these fragments"));
        TArray<FMbsnapEntity> Entities;
        for (const FMassEntityHandle& Handle : Handles)
        {
            FMbsnapEntity& Entity = Entities.AddDefaulted_GetRef();
            Entity.Handle = Handle;
            FMassEntityManager::ForEachArchetypeFragmentType(Manager.GetArchetypeForEntity(Handle), [&](const UScriptStruct* Type)
            {
                Entity.Fragments.AddDefaulted_GetRef().InitializeAs(Type, Manager.GetFragmentDataStruct(Handle, Type).GetMemory());
            });
        }
        return Entities;
    }

    // Holds the last ticks compressed in memory, and writes nothing until Flush.
    class FRecorder
    {
    public:
        FRecorder(const FString& Match, const FString& Peer, int32 InTicksToKeep)
            : PeerFolder(Match / Peer), TicksToKeep(FMath::Max(InTicksToKeep, 1))
        {
        }

        template <typename T>
        void RecordStruct(const T& Value, int64 Tick, const FString& Kind = FString())
        {
            Record(Private::OfStruct(Value), Tick, Kind);
        }

        void RecordTasks(const TArray<FAgentTaskSnapshotRecord>& Records, int64 Tick, const FString& Kind = FString())
        {
            RecordStruct(FMbsnapTasks{Records}, Tick, Kind);
        }

        void RecordObject(const UObject& Object, int64 Tick, const FString& Kind = FString())
        {
            Record(Private::OfObject(Object), Tick, Kind);
        }

        // Writes Saved/Dumps/<Match>/<Peer>/<Tick>.bin for each tick held, and forgets them.
        // If a write fails, it returns false and keeps them for another try.
        bool Flush()
        {
            bool bWroteAll = true;
            for (FHeldTick& Held : HeldTicks)
            {
                for (auto& Dump : Held.DumpsByFolder)
                {
                    bWroteAll &= Private::Write(Dump.Value.GetResult(), Dump.Key, Held.Tick);
                }
            }
            if (bWroteAll)
            {
                HeldTicks.Empty();
            }
            return bWroteAll;
        }

    private:
        using FCompressionTask = UE::Tasks::TTask<TArray<uint8>>;

        struct FHeldTick
        {
            int64 Tick = 0;
            TMap<FString, FCompressionTask> DumpsByFolder;
        };

        // It waits for each dump that it drops, so that slow workers cannot pile up raw bytes.
        FHeldTick& Hold(int64 Tick)
        {
            for (FHeldTick& Held : HeldTicks)
            {
                if (Held.Tick == Tick)
                {
                    return Held;
                }
            }
            if (HeldTicks.Num() == TicksToKeep)
            {
                for (auto& Oldest : HeldTicks[0].DumpsByFolder)
                {
                    Oldest.Value.Wait();
                }
                HeldTicks.RemoveAt(0);
            }
            HeldTicks.AddDefaulted_GetRef().Tick = Tick;
            return HeldTicks.Last();
        }

        void Record(Private::FDump Dump, int64 Tick, const FString& Kind)
        {
            FCompressionTask& Task = Hold(Tick).DumpsByFolder.FindOrAdd(Private::FolderFor(PeerFolder, Dump.Type, Kind));
            if (Task.IsValid())
            {
                Task.Wait();
            }
            // On a worker, because compressing a large world can take longer than a tick.
            Task = UE::Tasks::Launch(TEXT("MbsnapCompress"), [Bytes = MoveTemp(Dump.Bytes)]() mutable
            {
                return Private::Compressed(MoveTemp(Bytes));
            }, UE::Tasks::ETaskPriority::BackgroundNormal);
        }

        FString PeerFolder;
        int32 TicksToKeep;
        TArray<FHeldTick> HeldTicks;
    };
}

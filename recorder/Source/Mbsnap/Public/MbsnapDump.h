// Dumps structs, task records, objects and entities as tagged properties, for mbsnap.
// No engine has compiled this header, only g++ against stand-ins. Call it from the game thread.
#pragma once

#include "CoreMinimal.h"
// Add-ons include MassBattle's task headers from this subfolder, but none shows where this one lies.
#if __has_include("Tasks/MassBattleBPTaskSnapshot.h")
#include "Tasks/MassBattleBPTaskSnapshot.h"
#else
#include "MassBattleBPTaskSnapshot.h"
#endif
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

// MassBattle's task records alone. An array has no tags of its own, so it travels in a struct.
USTRUCT()
struct FMbsnapTasks
{
    GENERATED_BODY()

    UPROPERTY()
    TArray<FAgentTaskSnapshotRecord> TaskRecords;
};

// A copy of one entity's fragments, as Mbsnap::ListEntities makes it.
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

// Entities and task records together, for a game that has no payload of its own to dump.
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
        // A serialised value, and the name of its type, which decides its folder.
        struct FDump
        {
            FString Type;
            TArray<uint8> Bytes;
        };

        // Return what Serialize writes to an archive that keeps every member, as a dump of the type named Type.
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

        // Return the dump of a USTRUCT. Saving changes nothing, but the engine's calls also load, so they take no
        // const.
        template <typename T>
        FDump OfStruct(const T& Value)
        {
            return Serialized(T::StaticStruct()->GetName(), [&](FArchive& Archive)
            {
                T::StaticStruct()->SerializeItem(Archive, const_cast<T*>(&Value), nullptr);
            });
        }

        // Return the dump of an object's properties, without whatever its own Serialize would add.
        inline FDump OfObject(const UObject& Object)
        {
            UClass* Class = Object.GetClass();
            uint8* Data = reinterpret_cast<uint8*>(const_cast<UObject*>(&Object));
            return Serialized(Class->GetName(), [&](FArchive& Archive)
            {
                Class->SerializeTaggedProperties(Archive, Data, Class, nullptr);
            });
        }

        // Return the folder for Peer's dumps of this Type and Kind, where Kind may be empty. The first type gets the
        // peer's own folder. Others go beside it, not inside it, because `mbsnap timeline` reads subfolders and wants
        // one file per tick.
        inline FString FolderFor(const FString& Peer, const FString& Type, const FString& Kind)
        {
            static TMap<FString, FString> FirstTypes;
            if (Kind.IsEmpty() && FirstTypes.FindOrAdd(Peer, Type) == Type)
            {
                return Peer;
            }
            return Peer + TEXT(".") + (Kind.IsEmpty() ? Type : Kind);
        }

        // Write Bytes to Saved/Dumps/<Folder>/<Tick>.bin, and return whether that worked.
        inline bool Write(const TArray<uint8>& Bytes, const FString& Folder, int64 Tick)
        {
            const FString Name = FString::Printf(TEXT("%lld.bin"), Tick);
            const FString Path = FPaths::ProjectSavedDir() / TEXT("Dumps") / Folder / Name;
            return FFileHelper::SaveArrayToFile(Bytes, *Path);
        }

        // Write Dump as Peer's file for Tick, in the folder for its type or Kind, and return whether that worked.
        inline bool WriteDump(const FDump& Dump, const FString& Peer, int64 Tick, const FString& Kind)
        {
            return Write(Dump.Bytes, FolderFor(Peer, Dump.Type, Kind), Tick);
        }

        // Return Bytes as one zlib stream, or as they are if compressing fails.
        inline TArray<uint8> Compressed(TArray<uint8> Bytes)
        {
            int32 Size = FCompression::CompressMemoryBound(NAME_Zlib, Bytes.Num());
            TArray<uint8> Buffer;
            Buffer.SetNumUninitialized(Size);
            if (!FCompression::CompressMemory(
                    NAME_Zlib, Buffer.GetData(), Size, Bytes.GetData(), Bytes.Num(), COMPRESS_BiasSpeed))
            {
                return Bytes;  // mbsnap reads these just as well
            }
            return TArray<uint8>(Buffer.GetData(), Size);  // a copy, to let go of the slack
        }
    }

    // Write what Serialize puts in an archive to Saved/Dumps/<Peer>/<Tick>.bin now, uncompressed, and return whether
    // that worked. A peer's second type goes to <Peer>.<Type>, and a dump with a Kind to <Peer>.<Kind>.
    inline bool Save(
        const FString& Peer, int64 Tick, TFunctionRef<void(FArchive&)> Serialize, const FString& Kind = FString())
    {
        return Private::WriteDump(Private::Serialized(TEXT("Custom"), Serialize), Peer, Tick, Kind);
    }

    // Write a USTRUCT now, as Peer's dump for Tick, and return whether that worked. A Kind gives it its own folder.
    template <typename T>
    bool DumpStruct(const T& Value, const FString& Peer, int64 Tick, const FString& Kind = FString())
    {
        return Private::WriteDump(Private::OfStruct(Value), Peer, Tick, Kind);
    }

    // Write MassBattle's task records now, as DumpStruct writes a struct, and return whether that worked.
    inline bool DumpTasks(const TArray<FAgentTaskSnapshotRecord>& Records, const FString& Peer, int64 Tick,
        const FString& Kind = FString())
    {
        return DumpStruct(FMbsnapTasks{Records}, Peer, Tick, Kind);
    }

    // Write an object's properties now, as DumpStruct writes a struct, and return whether that worked.
    inline bool DumpObject(const UObject& Object, const FString& Peer, int64 Tick, const FString& Kind = FString())
    {
        return Private::WriteDump(Private::OfObject(Object), Peer, Tick, Kind);
    }

    // Return a copy of each entity's fragments, to be dumped. Tags and shared or sparse fragments are left out.
    inline TArray<FMbsnapEntity> ListEntities(
        const FMassEntityManager& Manager, const TArray<FMassEntityHandle>& Handles)
    {
        ensureMsgf(!Manager.IsProcessing(), TEXT("Processors may be writing to these fragments"));
        TArray<FMbsnapEntity> Entities;
        for (const FMassEntityHandle& Handle : Handles)
        {
            FMbsnapEntity& Entity = Entities.AddDefaulted_GetRef();
            Entity.Handle = Handle;
            const auto CopyFragment = [&](const UScriptStruct* Type)
            {
                const uint8* Memory = Manager.GetFragmentDataStruct(Handle, Type).GetMemory();
                Entity.Fragments.AddDefaulted_GetRef().InitializeAs(Type, Memory);
            };
            FMassEntityManager::ForEachArchetypeFragmentType(Manager.GetArchetypeForEntity(Handle), CopyFragment);
        }
        return Entities;
    }

    // Holds the last ticks compressed in memory, and writes nothing until Flush.
    class FRecorder
    {
    public:
        // Hold the last InTicksToKeep ticks, or at least one, for the folder Saved/Dumps/<Match>/<Peer>.
        FRecorder(const FString& Match, const FString& Peer, int32 InTicksToKeep)
            : PeerFolder(Match / Peer), TicksToKeep(FMath::Max(InTicksToKeep, 1))
        {
        }

        // Hold a USTRUCT as the dump for Tick, in place of any earlier one. A Kind gives it its own folder.
        template <typename T>
        void RecordStruct(const T& Value, int64 Tick, const FString& Kind = FString())
        {
            Record(Private::OfStruct(Value), Tick, Kind);
        }

        // Hold MassBattle's task records as the dump for Tick, as RecordStruct holds a struct.
        void RecordTasks(const TArray<FAgentTaskSnapshotRecord>& Records, int64 Tick, const FString& Kind = FString())
        {
            RecordStruct(FMbsnapTasks{Records}, Tick, Kind);
        }

        // Hold an object's properties as the dump for Tick, as RecordStruct holds a struct.
        void RecordObject(const UObject& Object, int64 Tick, const FString& Kind = FString())
        {
            Record(Private::OfObject(Object), Tick, Kind);
        }

        // Write Saved/Dumps/<Match>/<Peer>/<Tick>.bin for each tick held, and forget them. If a write fails, return
        // false and keep them for another try.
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

        // The dumps of one tick, each of which is compressed or still being compressed.
        struct FHeldTick
        {
            int64 Tick = 0;
            TMap<FString, FCompressionTask> DumpsByFolder;
        };

        // Return the entry for Tick. A new one may push out the oldest, and waits for its dumps first, so that slow
        // workers cannot pile up raw bytes.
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

        // Start to compress Dump, and hold it under Tick, in place of an earlier one of the same type or Kind.
        void Record(Private::FDump Dump, int64 Tick, const FString& Kind)
        {
            const FString Folder = Private::FolderFor(PeerFolder, Dump.Type, Kind);
            FCompressionTask& Task = Hold(Tick).DumpsByFolder.FindOrAdd(Folder);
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

// Dumps structs, task records and objects as tagged properties, for mbsnap.
// This header has not been compiled against the engine.
#pragma once

#include "CoreMinimal.h"
#include "MassBattleBPTaskSnapshot.h"
#include "Misc/FileHelper.h"
#include "Misc/Paths.h"
#include "Serialization/MemoryWriter.h"
#include "Serialization/ObjectAndNameAsStringProxyArchive.h"
#include "MbsnapDump.generated.h"

// An array has no tags of its own, so it travels in a struct.
USTRUCT()
struct FMbsnapTasks
{
    GENERATED_BODY()

    UPROPERTY()
    TArray<FAgentTaskSnapshotRecord> TaskRecords;
};

namespace Mbsnap
{
    // Writes Saved/Dumps/<Peer>/<Tick>.bin.
    inline bool Save(const FString& Peer, int64 Tick, TFunctionRef<void(FArchive&)> Serialize)
    {
        TArray<uint8> Bytes;
        FMemoryWriter Writer(Bytes);  // not persistent, so Transient members are written too
        FObjectAndNameAsStringProxyArchive Archive(Writer, false);
        Archive.ArNoDelta = true;  // members at their defaults as well
        Serialize(Archive);
        const FString Name = FString::Printf(TEXT("%lld.bin"), Tick);
        return FFileHelper::SaveArrayToFile(Bytes, *(FPaths::ProjectSavedDir() / TEXT("Dumps") / Peer / Name));
    }

    template <typename T>
    bool DumpStruct(T& Value, const FString& Peer, int64 Tick)
    {
        return Save(Peer, Tick, [&](FArchive& Archive)
        {
            T::StaticStruct()->SerializeItem(Archive, &Value, nullptr);
        });
    }

    inline bool DumpTasks(const TArray<FAgentTaskSnapshotRecord>& Records, const FString& Peer, int64 Tick)
    {
        FMbsnapTasks Tasks;
        Tasks.TaskRecords = Records;
        return DumpStruct(Tasks, Peer, Tick);
    }

    inline bool DumpObject(UObject& Object, const FString& Peer, int64 Tick)
    {
        return Save(Peer, Tick, [&](FArchive& Archive)
        {
            UClass* Class = Object.GetClass();
            Class->SerializeTaggedProperties(Archive, reinterpret_cast<uint8*>(&Object), Class, nullptr);
        });
    }
}

#pragma once

#include "CoreMinimal.h"

class FMemoryWriter : public FArchive
{
    TArray<uint8>& Bytes;

public:
    FMemoryWriter(TArray<uint8>& InBytes, bool bIsPersistent = false) : Bytes(InBytes) { bPersistent = bIsPersistent; }
    void Serialize(void* Data, int64 Length) override { Bytes.Append(static_cast<uint8*>(Data), int32(Length)); }
};

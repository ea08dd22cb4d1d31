#pragma once

#include "CoreMinimal.h"

class FObjectAndNameAsStringProxyArchive : public FArchive
{
    FArchive& Inner;

public:
    FObjectAndNameAsStringProxyArchive(FArchive& InInner, bool /*bInLoadIfFindFails*/) : Inner(InInner)
    {
        bPersistent = Inner.IsPersistent();
    }
    void Serialize(void* Data, int64 Length) override { Inner.Serialize(Data, Length); }
};

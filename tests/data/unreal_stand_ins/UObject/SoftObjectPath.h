#pragma once

#include "CoreMinimal.h"

struct FSoftObjectPath
{
    FName GetLongPackageFName() const { return Package; }
    FName GetAssetFName() const { return Asset; }
    bool IsSubobject() const { return !Subobject.IsEmpty(); }
    FString ToString() const
    {
        return Package.ToString() + L"." + Asset.ToString() + (IsSubobject() ? L":" : L"") + Subobject;
    }
    FName Package = {}, Asset = {};
    FString Subobject = {};
};

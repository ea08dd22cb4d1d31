#pragma once

#include "CoreMinimal.h"

enum class EBuildConfiguration
{
    Development,
    Shipping
};

inline const TCHAR* LexToString(EBuildConfiguration Which)
{
    return Which == EBuildConfiguration::Shipping ? L"Shipping" : L"Development";
}

struct FApp
{
    static const TCHAR* GetBuildVersion() { return L"Battle-CL-1042"; }
    static EBuildConfiguration GetBuildConfiguration()
    {
        return UE_BUILD_SHIPPING ? EBuildConfiguration::Shipping : EBuildConfiguration::Development;
    }
};

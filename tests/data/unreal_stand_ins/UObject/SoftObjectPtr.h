#pragma once

#include "UObject/SoftObjectPath.h"

struct FSoftObjectPtr
{
    const FSoftObjectPath& ToSoftObjectPath() const { return Path; }
    UObject* Loaded = nullptr;
    FSoftObjectPath Path = {};
};

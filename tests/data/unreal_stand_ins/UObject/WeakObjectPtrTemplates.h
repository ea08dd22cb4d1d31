#pragma once

#include "CoreMinimal.h"

template <typename T>
class TWeakObjectPtr
{
    T* Object = nullptr;
    FLifetime::weak_type Lifetime;

public:
    TWeakObjectPtr() = default;
    TWeakObjectPtr(T* InObject) : Object(InObject), Lifetime(InObject->Lifetime) {}
    T* Get() const { return Lifetime.expired() ? nullptr : Object; }
};

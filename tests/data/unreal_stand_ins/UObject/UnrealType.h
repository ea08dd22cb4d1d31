// Properties, and Describe, which makes them in place of the header tool.
#pragma once

#include <optional>
#include <span>

#include "UObject/SoftObjectPtr.h"
#include "UObject/WeakObjectPtrTemplates.h"

enum
{
    PPF_None
};

struct FProperty
{
    virtual ~FProperty() = default;
    template <typename T>
    bool IsA() const
    {
        return dynamic_cast<const T*>(this);
    }
    FString GetName() const { return Name; }
    FName GetFName() const { return *GetName(); }
    int32 GetOffset_ForInternal() const { return Offset; }
    int32 GetElementSize() const { return ItemSize; }
    int32 GetSize() const { return ItemSize * ArrayDim; }
    void ExportTextItem_Direct(FString& Out, const void* Value, const void*, UObject*, int32) const
    {
        Out = Export(Value);
    }
    int32 ArrayDim = 1;

    // The rest is not the engine's.
    std::string Name;
    int32 Offset = 0, ItemSize = 0;
    FString (*Export)(const void*) = nullptr;
    std::vector<const uint8*> (*Items)(const void*) = nullptr;
};

template <typename T>
const T* CastField(const FProperty* Property)
{
    return dynamic_cast<const T*>(Property);
}

template <typename T>
struct TNumeric : FProperty
{
};

using FInt8Property = TNumeric<std::int8_t>;
using FByteProperty = TNumeric<uint8>;
using FInt16Property = TNumeric<std::int16_t>;
using FUInt16Property = TNumeric<std::uint16_t>;
using FIntProperty = TNumeric<int32>;
using FUInt32Property = TNumeric<uint32>;
using FInt64Property = TNumeric<int64>;
using FUInt64Property = TNumeric<uint64>;
using FFloatProperty = TNumeric<float>;
using FDoubleProperty = TNumeric<double>;

struct FBoolProperty : FProperty
{
    bool IsNativeBool() const { return Mask == 0xFF; }
    uint8 GetByteOffset() const { return Byte; }
    uint8 GetFieldMask() const { return Mask; }
    uint8 Byte = 0, Mask = 0xFF;
};

// These two have headers of their own, which alone give them the engine's names.
struct FEnumStandIn : FProperty
{
    const FProperty* GetUnderlyingProperty() const { return Number; }
    const FProperty* Number;
};
struct FStrStandIn : FProperty
{
};
struct FNameProperty : FProperty
{
};
struct FInterfaceProperty : FProperty
{
};
struct FStructProperty : FProperty
{
    UScriptStruct* Struct;
};
struct FArrayProperty : FProperty
{
    const FProperty* Inner;
};
struct FSetProperty : FProperty
{
    const FProperty* ElementProp;
};
struct FMapProperty : FProperty
{
    const FProperty *KeyProp, *ValueProp;
    struct
    {
        int32 ValueOffset;
    } MapLayout;
};
struct FObjectPropertyBase : FProperty
{
    virtual const UObject* GetObjectPropertyValue(const void* Value) const = 0;
};
struct FObjectProperty : FObjectPropertyBase
{
    const UObject* GetObjectPropertyValue(const void* Value) const override
    {
        return *static_cast<UObject* const*>(Value);
    }
};
struct FWeakObjectProperty : FObjectPropertyBase
{
    const UObject* GetObjectPropertyValue(const void* Value) const override
    {
        return static_cast<const TWeakObjectPtr<UObject>*>(Value)->Get();
    }
};
struct FSoftObjectProperty : FObjectPropertyBase
{
    const UObject* GetObjectPropertyValue(const void* Value) const override
    {
        return static_cast<const FSoftObjectPtr*>(Value)->Loaded;
    }
};

struct FOptionalProperty : FProperty
{
    const FProperty* GetValueProperty() const { return Inner; }
    const void* GetValuePointerForReadIfSet(const void* Value) const
    {
        return Items(Value).empty() ? nullptr : Items(Value)[0];
    }
    const FProperty* Inner;
};

class FScriptArrayHelper
{
    const FScriptArray* Array;
    int32 ItemSize;

public:
    FScriptArrayHelper(const FArrayProperty* Property, const void* Value)
        : Array(static_cast<const FScriptArray*>(Value)), ItemSize(Property->Inner->GetElementSize())
    {
    }
    int32 Num() const { return Array->Count; }
    uint8* GetRawPtr(int32 Index) { return static_cast<uint8*>(Array->Data) + Index * ItemSize; }
};

template <typename T>
struct THelper
{
    struct FIterator
    {
        explicit FIterator(const THelper& Of) : End(Of.Items.size()) {}
        explicit operator bool() const { return At < End; }
        void operator++() { ++At; }
        std::size_t End, At = 0;
    };
    THelper(const T* Property, const void* Value) : Items(Property->Items(Value)) {}
    int32 Num() const { return int32(Items.size()); }
    const uint8* GetElementPtr(FIterator It) { return Items.at(It.At); }
    const uint8* GetPairPtr(FIterator It) { return Items.at(It.At); }
    std::vector<const uint8*> Items;
};

using FScriptSetHelper = THelper<FSetProperty>;
using FScriptMapHelper = THelper<FMapProperty>;

template <typename T>
struct TFieldIterator
{
    explicit TFieldIterator(const UStruct* Struct) : Rest(Struct->Properties) {}
    explicit operator bool() const { return !Rest.empty(); }
    void operator++() { Rest = Rest.subspan(1); }
    const T* operator*() const { return Rest[0]; }
    const T* operator->() const { return Rest[0]; }
    std::span<const T* const> Rest;
};

template <typename T>
struct TSet : std::vector<T>
{
};
struct FScriptInterface
{
    UObject* Object;
    void* Interface;
};
struct FText
{
    FString Shown;
};

template <typename T>
FProperty* Describe(const char* Name = "", int32 Offset = 0);

template <typename P, typename Container>
P* WithItems()
{
    P* Made = new P;
    Made->Items = [](const void* Value)
    {
        std::vector<const uint8*> Items;
        const auto Add = [&](const auto& Item) { Items.push_back(reinterpret_cast<const uint8*>(&Item)); };
        Container& All = *static_cast<Container*>(const_cast<void*>(Value));
        if constexpr (std::is_same_v<P, FOptionalProperty>)
        {
            if (All) Add(*All);
        }
        else
            for (auto& Item : All) Add(Item);
        return Items;
    };
    return Made;
}

template <typename T>
FProperty* Make(TArray<T>*)
{
    auto* P = new FArrayProperty;
    P->Inner = Describe<T>();
    return P;
}
template <typename T>
FProperty* Make(TSet<T>*)
{
    auto* P = WithItems<FSetProperty, TSet<T>>();
    P->ElementProp = Describe<T>();
    return P;
}
template <typename T>
FProperty* Make(std::optional<T>*)
{
    auto* P = WithItems<FOptionalProperty, std::optional<T>>();
    P->Inner = Describe<T>();
    return P;
}
template <typename K, typename V>
FProperty* Make(TMap<K, V>*)
{
    auto* P = WithItems<FMapProperty, TMap<K, V>>();
    P->KeyProp = Describe<K>();
    P->ValueProp = Describe<V>();
    using FPair = TMap<K, V>::FPair;
    P->MapLayout.ValueOffset = offsetof(FPair, Value);
    return P;
}
inline FProperty* Make(bool*) { return new FBoolProperty; }
inline FProperty* Make(FString*) { return new FStrStandIn; }
inline FProperty* Make(FName*) { return new FNameProperty; }
inline FProperty* Make(UObject**) { return new FObjectProperty; }
inline FProperty* Make(TWeakObjectPtr<UObject>*) { return new FWeakObjectProperty; }
inline FProperty* Make(FSoftObjectPtr*) { return new FSoftObjectProperty; }
inline FProperty* Make(FScriptInterface*)
{
    auto* P = new FInterfaceProperty;
    P->Export = [](const void* Value) { return static_cast<const FScriptInterface*>(Value)->Object->GetPathName(); };
    return P;
}
inline FProperty* Make(FText*)
{
    auto* P = new FProperty;
    P->Export = [](const void* Value) { return static_cast<const FText*>(Value)->Shown; };
    return P;
}

template <typename T>
FProperty* Make(T*)
{
    if constexpr (std::is_enum_v<T>)
    {
        auto* P = new FEnumStandIn;
        P->Number = Describe<std::underlying_type_t<T>>();
        return P;
    }
    else if constexpr (std::is_class_v<T>)
    {
        auto* P = new FStructProperty;
        P->Struct = T::StaticStruct();
        return P;
    }
    else
    {
        return new TNumeric<T>;
    }
}

template <typename T>
FProperty* Describe(const char* Name, int32 Offset)
{
    using Item = std::remove_extent_t<T>;
    FProperty* Made = Make(static_cast<Item*>(nullptr));
    Made->Name = Name;
    Made->Offset = Offset;
    Made->ItemSize = sizeof(Item);
    Made->ArrayDim = std::max<int32>(std::extent_v<T>, 1);
    return Made;
}

inline FProperty* DescribeBit(const char* Name, int32 Offset, uint8 Byte, uint8 Mask)
{
    auto* Made = static_cast<FBoolProperty*>(Describe<bool>(Name, Offset));
    Made->ItemSize = 4;
    Made->Byte = Byte;
    Made->Mask = Mask;
    return Made;
}

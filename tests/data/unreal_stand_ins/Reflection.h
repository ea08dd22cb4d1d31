// Writes tagged properties as Unreal 5.4 and later do.
#pragma once

#include "StructUtils/InstancedStruct.h"
#include "UObject/UnrealType.h"

namespace Tagged
{
    using Bytes = std::string;

    inline Bytes Value(int32 Number) { return Bytes(reinterpret_cast<const char*>(&Number), sizeof Number); }
    inline Bytes Text(const std::string& Ascii) { return Value(int32(Ascii.size() + 1)) + Ascii + '\0'; }
    inline Bytes Sized(const Bytes& Data) { return Value(int32(Data.size())) + Data; }
    inline Bytes Value(const FInstancedStruct& Struct)
    {
        return Text("/Script/Demo." + Struct.Type->Name) + Sized(Struct.Body);
    }
    template <typename T>
    Bytes Value(const T& Struct)
    {
        return T::StaticStruct()->Body(&Struct);
    }

    template <typename T>
    Bytes Value(const TArray<T>& Items)
    {
        Bytes Data = Value(Items.Num());
        for (const T& Item : Items) Data += Value(Item);
        return Data;
    }

    inline Bytes Node(const std::string& Name, const Bytes& Child = "")
    {
        return Text(Name) + Value(int32(!Child.empty())) + Child;
    }
    inline Bytes StructType(const std::string& Name, const std::string& Package)
    {
        return Node("StructProperty", Node(Name, Node(Package)));
    }
    inline Bytes Type(int32) { return Node("IntProperty"); }
    inline Bytes Type(const FInstancedStruct&) { return StructType("InstancedStruct", "/Script/CoreUObject"); }
    template <typename T>
    Bytes Type(const T&)
    {
        return StructType(T::StaticStruct()->Name, "/Script/Demo");
    }
    template <typename T>
    Bytes Type(const TArray<T>&)
    {
        return Node("ArrayProperty", Type(T()));
    }

    template <typename T>
    Bytes Property(const std::string& Name, const T& Member)
    {
        const char NativeFlag = std::is_same_v<T, TArray<FInstancedStruct>> ? 0x08 : 0;
        const Bytes Data = Value(Member);
        return Text(Name) + Type(Member) + Value(int32(Data.size())) + NativeFlag + Data;
    }
}

#define MEMBER(Name) Tagged::Property(#Name, Value.Name)
#define BODY(Type, Members)                                                                                            \
    [](const void* Data)                                                                                               \
    {                                                                                                                  \
        [[maybe_unused]] auto& Value = *static_cast<const Type*>(Data);                                                \
        return Members + Tagged::Text("None");                                                                         \
    }
#define FIELD(Name) Describe<decltype(Self::Name)>(#Name, offsetof(Self, Name))

// MEMBERs are for the tagged form, and FIELDs for those who walk the type. A type may hold an array of itself, so it
// exists before its fields do.
#define REFLECT(Name, Members, ...)                                                                                    \
    UScriptStruct* F##Name::StaticStruct()                                                                             \
    {                                                                                                                  \
        using Self [[maybe_unused]] = F##Name;                                                                         \
        static UScriptStruct& Struct = *new UScriptStruct{{#Name, BODY(F##Name, Members), sizeof(F##Name)}};           \
        static bool bHasFields = false;                                                                                \
        if (!bHasFields) bHasFields = true, Struct.Properties = {__VA_ARGS__};                                         \
        return &Struct;                                                                                                \
    }
#define FIELDS(Name, ...) REFLECT(Name, Tagged::Bytes(), __VA_ARGS__)

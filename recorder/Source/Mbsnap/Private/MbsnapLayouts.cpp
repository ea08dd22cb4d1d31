#include "MbsnapLayouts.h"

#include "Engine/World.h"
#include "UObject/PropertyOptional.h"
#include "UObject/UnrealType.h"

#include <cstdio>
#include <optional>
#include <set>

namespace Mbsnap
{
    std::string Utf8(const FString& Text)
    {
        return TCHAR_TO_UTF8(*Text);
    }

    // A name has the case in which its process first met it, and each editor world has its own prefix.
    static std::string Folded(const FString& Name)
    {
        return Utf8(UWorld::RemovePIEPrefix(Name).ToLower());
    }

    static const UScriptStruct* StructOf(const FProperty* Property)
    {
        const FStructProperty* Struct = CastField<FStructProperty>(Property);
        return Struct ? static_cast<const UScriptStruct*>(Struct->Struct) : nullptr;
    }

    // MassAPI's handle is known by name, so that the plugin need not depend on it. Both are two int32.
    static bool IsHandle(const UScriptStruct* Struct)
    {
        static const FName OfMassApi(TEXT("EntityHandle"));
        return Struct && (Struct == FMassEntityHandle::StaticStruct() || (Struct->GetFName() == OfMassApi && Struct->GetStructureSize() == 8));
    }

    // For a number, and for a struct such as FVector that is nothing but numbers of one kind.
    static std::optional<Kind> KindOf(const FProperty* Property)
    {
        if (const FEnumProperty* Enum = CastField<FEnumProperty>(Property))
        {
            return KindOf(Enum->GetUnderlyingProperty());
        }
        if (const UScriptStruct* Struct = StructOf(Property); Struct && !IsHandle(Struct))
        {
            std::optional<Kind> Common;
            int32 Size = 0;
            for (TFieldIterator<FProperty> It(Struct); It; ++It)
            {
                if (Size != 0 && Common != KindOf(*It))
                {
                    return {};
                }
                Common = KindOf(*It);
                Size += It->GetSize();
            }
            return Size == Property->GetElementSize() ? Common : std::nullopt;
        }
        const FBoolProperty* Bool = CastField<FBoolProperty>(Property);
        const std::pair<bool, Kind> Choices[] = {
            {Bool && Bool->IsNativeBool(), Kind::Bool},
            {Property->IsA<FInt8Property>(), Kind::Int8},
            {Property->IsA<FByteProperty>(), Kind::UInt8},
            {Property->IsA<FInt16Property>(), Kind::Int16},
            {Property->IsA<FUInt16Property>(), Kind::UInt16},
            {Property->IsA<FIntProperty>(), Kind::Int32},
            {Property->IsA<FUInt32Property>(), Kind::UInt32},
            {Property->IsA<FInt64Property>(), Kind::Int64},
            {Property->IsA<FUInt64Property>(), Kind::UInt64},
            {Property->IsA<FFloatProperty>(), Kind::Float},
            {Property->IsA<FDoubleProperty>(), Kind::Double},
        };
        for (const auto& [bIsIt, Of] : Choices)
        {
            if (bIsIt)
            {
                return Of;
            }
        }
        return {};
    }

    // A TArray's items, or else those of a C array, which may be one long.
    static std::pair<const uint8*, int32> ItemsAt(const FProperty* Property, const void* Value)
    {
        if (const FArrayProperty* Array = CastField<FArrayProperty>(Property))
        {
            FScriptArrayHelper Items(Array, Value);
            return {Items.Num() != 0 ? Items.GetRawPtr(0) : nullptr, Items.Num()};
        }
        return {static_cast<const uint8*>(Value), Property->ArrayDim};
    }

    static std::string Joined(const std::vector<std::string>& Parts)
    {
        std::string Text;
        for (const std::string& Part : Parts)
        {
            Text += Part + (&Part != &Parts.back() ? ", " : "");
        }
        return "(" + Text + ")";
    }

    std::vector<Member> FLayouts::MembersOf(const UScriptStruct* Struct) const
    {
        std::vector<Member> Members;
        for (TFieldIterator<FProperty> It(Struct); It; ++It)
        {
            Members.push_back(MemberOf(*It));
        }
        return Members;
    }

    Member FLayouts::MemberOf(const FProperty* Property) const
    {
        const std::string Name = Utf8(Property->GetName());
        const std::size_t Offset = Property->GetOffset_ForInternal();
        const std::size_t Size = Property->GetSize();
        const FArrayProperty* Array = CastField<FArrayProperty>(Property);
        const FProperty* Item = Array ? Array->Inner : Property;
        const UScriptStruct* Struct = StructOf(Item);
        const std::optional<Kind> Of = KindOf(Item);
        const bool bMany = Array || Property->ArrayDim > 1;
        if (bMany && Of)
        {
            return Member::List(Name, *Of, Offset, Size, [Property, Item](const void* Value, std::string& Out)
            {
                const auto [First, Count] = ItemsAt(Property, Value);
                Append(Out, First, Count * Item->GetElementSize());
            });
        }
        if (bMany && IsHandle(Struct))
        {
            return Member::List(Name, Kind::Int32, Offset, Size, [this, Property](const void* Value, std::string& Out)
            {
                const auto [First, Count] = ItemsAt(Property, Value);
                for (int32 At = 0; At < Count; ++At)
                {
                    const int32 Id = IdAt(First + At * 8);
                    Append(Out, &Id);
                }
            });
        }
        if (IsHandle(Struct))
        {
            return Member::Handle(Name, Offset, Size, [this](const void* Value)
            {
                return IdAt(Value);
            });
        }
        if (!bMany && Struct && Struct != FInstancedStruct::StaticStruct())
        {
            return Member(Name, MembersOf(Struct), Offset);
        }
        if (const FBoolProperty* Bool = CastField<FBoolProperty>(Property))
        {
            return Member::Bit(Name, Offset + Bool->GetByteOffset(), Bool->GetFieldMask());
        }
        if (Of)
        {
            return Member(Name, *Of, Offset);
        }
        return Member::Text(Name, Offset, Size, [this, Property](const void* Value, std::string& Out)
        {
            const bool bString = Property->ArrayDim == 1 && Property->IsA<FStrProperty>();
            Out += bString ? Utf8(*static_cast<const FString*>(Value)) : TextOfItems(Property, Value, Property->ArrayDim);
        });
    }

    // The game's function never sees a handle that is unset or whose entity has gone.
    int32 FLayouts::IdAt(const void* Handle) const
    {
        const int32* Numbers = static_cast<const int32*>(Handle);
        const FMassEntityHandle Entity(Numbers[0], Numbers[1]);
        return Manager.IsEntityActive(Entity) ? IdOf(Entity) : -1;
    }

    std::string FLayouts::TextOfItems(const FProperty* Item, const void* First, int32 Count) const
    {
        std::string Text;
        for (int32 At = 0; At < Count; ++At)
        {
            Text += (At != 0 ? ", " : "") + TextOf(Item, static_cast<const uint8*>(First) + At * Item->GetElementSize());
        }
        return Text;
    }

    std::string FLayouts::TextOfStruct(const UScriptStruct* Struct, const void* Value) const
    {
        if (IsHandle(Struct))
        {
            return std::to_string(IdAt(Value));
        }
        if (Struct == FInstancedStruct::StaticStruct())
        {
            const FInstancedStruct& Held = *static_cast<const FInstancedStruct*>(Value);
            return Held.IsValid() ? Folded(Held.GetScriptStruct()->GetName()) + TextOfStruct(Held.GetScriptStruct(), Held.GetMemory()) : "none";
        }
        std::vector<std::string> Parts;
        for (TFieldIterator<FProperty> It(Struct); It; ++It)
        {
            Parts.push_back(Folded(It->GetName()) + "=" + TextOfItems(*It, It->ContainerPtrToValuePtr<void>(Value), It->ArrayDim));
        }
        return Joined(Parts);
    }

    // The engine's own text rounds floats, and shows handles and the numbers of spawned objects.
    std::string FLayouts::TextOf(const FProperty* Property, const void* Value) const
    {
        if (const FNumericProperty* Number = CastField<FNumericProperty>(Property); Number && Number->IsFloatingPoint())
        {
            const double Real = Number->GetFloatingPointPropertyValue(Value);
            char Digits[32];
            std::snprintf(Digits, sizeof(Digits), "%.17g", Real);
            return FMath::IsNaN(Real) ? "nan" : Digits;
        }
        if (const UScriptStruct* Struct = StructOf(Property))
        {
            return TextOfStruct(Struct, Value);
        }
        if (const FArrayProperty* Array = CastField<FArrayProperty>(Property))
        {
            const auto [First, Count] = ItemsAt(Array, Value);
            return "(" + TextOfItems(Array->Inner, First, Count) + ")";
        }
        if (const FOptionalProperty* Optional = CastField<FOptionalProperty>(Property))
        {
            const void* Held = Optional->GetValuePointerForReadIfSet(Value);
            return Held ? "(" + TextOf(Optional->GetValueProperty(), Held) + ")" : "()";
        }
        // Sorted, because their order depends on what was once removed.
        std::multiset<std::string> Sorted;
        if (const FSetProperty* Set = CastField<FSetProperty>(Property))
        {
            FScriptSetHelper Items(Set, Value);
            for (FScriptSetHelper::FIterator It(Items); It; ++It)
            {
                Sorted.insert(TextOf(Set->ElementProp, Items.GetElementPtr(It)));
            }
            return Joined({Sorted.begin(), Sorted.end()});
        }
        if (const FMapProperty* Map = CastField<FMapProperty>(Property))
        {
            FScriptMapHelper Pairs(Map, Value);
            for (FScriptMapHelper::FIterator It(Pairs); It; ++It)
            {
                Sorted.insert(TextOf(Map->KeyProp, Pairs.GetKeyPtr(It)) + "=" + TextOf(Map->ValueProp, Pairs.GetValuePtr(It)));
            }
            return Joined({Sorted.begin(), Sorted.end()});
        }
        if (Property->IsA<FStrProperty>())
        {
            return "\"" + Utf8(static_cast<const FString*>(Value)->ReplaceCharWithEscapedChar()) + "\"";
        }
        // A soft pointer goes by its path, below, as only some peers may have loaded its object.
        if (const FObjectPropertyBase* Pointer = CastField<FObjectPropertyBase>(Property); Pointer && !Pointer->IsA<FSoftObjectProperty>())
        {
            const UObject* Object = Pointer->GetObjectPropertyValue(Value);
            return !Object ? "none" : Folded(Object->IsFullNameStableForNetworking() ? Object->GetPathName() : Object->GetClass()->GetName());
        }
        FString Exported;
        Property->ExportTextItem_Direct(Exported, Value, nullptr, nullptr, PPF_None);
        return Folded(Exported);
    }
}

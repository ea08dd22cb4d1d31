#include "MbsnapLayouts.h"

#include "Engine/World.h"
#include "UObject/PropertyOptional.h"
#include "UObject/UnrealType.h"

#include <cstdio>
#include <optional>
#include <set>

namespace Mbsnap
{
    // Return Unreal's Text as the UTF-8 that the recorder takes.
    std::string Utf8(const FString& Text)
    {
        return TCHAR_TO_UTF8(*Text);
    }

    // Return Name in lower case and without a play-in-editor prefix, so that it is the same on every peer. A name has
    // the case in which its process first met it, and each editor world has its own prefix.
    static std::string Folded(const FString& Name)
    {
        return Utf8(UWorld::RemovePIEPrefix(Name).ToLower());
    }

    // Return the type of the struct that Property holds, or null if it holds none.
    static const UScriptStruct* StructOf(const FProperty* Property)
    {
        const FStructProperty* Struct = CastField<FStructProperty>(Property);
        return Struct ? static_cast<const UScriptStruct*>(Struct->Struct) : nullptr;
    }

    // Mass's entity handle and MassAPI's are both an index and a serial number.
    static constexpr int32 HandleSize = 2 * sizeof(int32);

    // Return whether Struct, which may be null, is an entity handle. MassAPI's is known by its name, so that the
    // plugin need not depend on it.
    static bool IsHandle(const UScriptStruct* Struct)
    {
        static const FName MassApiName(TEXT("EntityHandle"));
        if (!Struct)
        {
            return false;
        }
        const bool bIsMassApis = Struct->GetFName() == MassApiName && Struct->GetStructureSize() == HandleSize;
        return bIsMassApis || Struct == FMassEntityHandle::StaticStruct();
    }

    // Return the kind of a property that is a number or a whole bool, or nothing for any other.
    static std::optional<Kind> KindOfNumber(const FProperty* Property)
    {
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
        for (const auto& [bMatches, Choice] : Choices)
        {
            if (bMatches)
            {
                return Choice;
            }
        }
        return {};
    }

    // Return the one kind of number that a property consists of, or nothing if it holds anything else, even padding.
    // An enum has that of its underlying number, and an FVector is three doubles. Such values can be copied as bytes.
    static std::optional<Kind> KindOf(const FProperty* Property)
    {
        if (const FEnumProperty* Enum = CastField<FEnumProperty>(Property))
        {
            return KindOf(Enum->GetUnderlyingProperty());
        }
        const UScriptStruct* Struct = StructOf(Property);
        if (!Struct || IsHandle(Struct))
        {
            return KindOfNumber(Property);
        }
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

    // Items that lie one after another in memory.
    struct FItems
    {
        const uint8* First;
        int32 Count;
    };

    // Return the items of the property whose value is at Value: those of a TArray, or else those of a C array.
    // Any other property is a C array of one.
    static FItems ItemsAt(const FProperty* Property, const void* Value)
    {
        if (const FArrayProperty* Array = CastField<FArrayProperty>(Property))
        {
            FScriptArrayHelper Items(Array, Value);
            return {Items.Num() != 0 ? Items.GetRawPtr(0) : nullptr, Items.Num()};
        }
        return {static_cast<const uint8*>(Value), Property->ArrayDim};
    }

    // Return the Parts as one text, as in "(1, 2, 3)".
    static std::string Joined(const std::vector<std::string>& Parts)
    {
        std::string Text;
        const char* Separator = "";
        for (const std::string& Part : Parts)
        {
            Text += Separator + Part;
            Separator = ", ";
        }
        return "(" + Text + ")";
    }

    // Return Real with enough digits to tell it from every other double, and any NaN as "nan".
    static std::string ExactText(double Real)
    {
        char Digits[32];
        std::snprintf(Digits, sizeof(Digits), "%.17g", Real);
        return FMath::IsNaN(Real) ? "nan" : Digits;
    }

    // Return a text for Object, which may be null, that is the same on every peer. That is its path, or only its
    // class if the path is not stable, as for a spawned actor.
    static std::string TextOfObject(const UObject* Object)
    {
        if (!Object)
        {
            return "none";
        }
        return Folded(Object->IsFullNameStableForNetworking() ? Object->GetPathName() : Object->GetClass()->GetName());
    }

    // Return a member for each UPROPERTY of Struct, for FlightRecorder::AddType.
    std::vector<Member> FLayouts::MembersOf(const UScriptStruct* Struct) const
    {
        std::vector<Member> Members;
        for (TFieldIterator<FProperty> It(Struct); It; ++It)
        {
            Members.push_back(MemberOf(*It));
        }
        return Members;
    }

    // Return the member that records Property: as numbers where it can, as ids for entity handles, and else as text.
    Member FLayouts::MemberOf(const FProperty* Property) const
    {
        const std::string Name = Utf8(Property->GetName());
        const std::size_t Offset = Property->GetOffset_ForInternal();
        const std::size_t Size = Property->GetSize();
        const FArrayProperty* Array = CastField<FArrayProperty>(Property);
        const FProperty* Item = Array ? Array->Inner : Property;
        const UScriptStruct* Struct = StructOf(Item);
        const std::optional<Kind> ItemKind = KindOf(Item);
        const bool bIsArray = Array || Property->ArrayDim > 1;
        if (bIsArray && ItemKind)
        {
            return Member::List(Name, *ItemKind, Offset, Size, [Property, Item](const void* Value, std::string& Out)
            {
                const auto [First, Count] = ItemsAt(Property, Value);
                Append(Out, First, Count * Item->GetElementSize());
            });
        }
        if (bIsArray && IsHandle(Struct))
        {
            return Member::List(Name, Kind::Int32, Offset, Size, HandlesReader(Property));
        }
        if (IsHandle(Struct))
        {
            return Member::Handle(Name, Offset, Size, [this](const void* Value)
            {
                return IdAt(Value);
            });
        }
        if (!bIsArray && Struct && Struct != FInstancedStruct::StaticStruct())
        {
            return Member(Name, MembersOf(Struct), Offset);
        }
        if (const FBoolProperty* Bool = CastField<FBoolProperty>(Property))
        {
            return Member::Bit(Name, Offset + Bool->GetByteOffset(), Bool->GetFieldMask());
        }
        if (ItemKind)
        {
            return Member(Name, *ItemKind, Offset);
        }
        return Member::Text(Name, Offset, Size, TextReader(Property));
    }

    // Return a reader that appends the entity's id for each handle in the array Property.
    Member::Reader FLayouts::HandlesReader(const FProperty* Property) const
    {
        return [this, Property](const void* Value, std::string& Out)
        {
            const auto [First, Count] = ItemsAt(Property, Value);
            for (int32 Index = 0; Index < Count; ++Index)
            {
                const int32 Id = IdAt(First + Index * HandleSize);
                Append(Out, &Id);
            }
        };
    }

    // Return a reader that appends the value of Property as text. A lone string needs no quotes, and gets none.
    Member::Reader FLayouts::TextReader(const FProperty* Property) const
    {
        return [this, Property](const void* Value, std::string& Out)
        {
            if (Property->ArrayDim == 1 && Property->IsA<FStrProperty>())
            {
                Out += Utf8(*static_cast<const FString*>(Value));
            }
            else
            {
                Out += TextOfItems(Property, Value, Property->ArrayDim);
            }
        };
    }

    // Return the id of the entity whose handle is at this address, or -1. The game's function never sees a handle that
    // is unset or whose entity has gone.
    int32 FLayouts::IdAt(const void* Handle) const
    {
        const int32* Numbers = static_cast<const int32*>(Handle);
        const FMassEntityHandle Entity(Numbers[0], Numbers[1]);
        return Manager.IsEntityActive(Entity) ? IdOf(Entity) : -1;
    }

    // Return the texts of Count values of the property Item, which start at First, with commas between them.
    std::string FLayouts::TextOfItems(const FProperty* Item, const void* First, int32 Count) const
    {
        std::string Text;
        for (int32 Index = 0; Index < Count; ++Index)
        {
            if (Index != 0)
            {
                Text += ", ";
            }
            Text += TextOf(Item, static_cast<const uint8*>(First) + Index * Item->GetElementSize());
        }
        return Text;
    }

    // Return the Struct at Value as text, as in "(delay=0.5, target=2)". A handle is its entity's id, and an instanced
    // struct starts with the name of the type that it holds.
    std::string FLayouts::TextOfStruct(const UScriptStruct* Struct, const void* Value) const
    {
        if (IsHandle(Struct))
        {
            return std::to_string(IdAt(Value));
        }
        if (Struct == FInstancedStruct::StaticStruct())
        {
            const FInstancedStruct& Held = *static_cast<const FInstancedStruct*>(Value);
            if (!Held.IsValid())
            {
                return "none";
            }
            return Folded(Held.GetScriptStruct()->GetName()) + TextOfStruct(Held.GetScriptStruct(), Held.GetMemory());
        }
        std::vector<std::string> Parts;
        for (TFieldIterator<FProperty> It(Struct); It; ++It)
        {
            const void* MemberValue = It->ContainerPtrToValuePtr<void>(Value);
            Parts.push_back(Folded(It->GetName()) + "=" + TextOfItems(*It, MemberValue, It->ArrayDim));
        }
        return Joined(Parts);
    }

    // Return the set or map at Value as text, as in "(far=1, near=2)". The entries are sorted, because their order
    // in memory depends on what was once removed.
    std::string FLayouts::TextOfSetOrMap(const FProperty* Property, const void* Value) const
    {
        std::multiset<std::string> Sorted;
        if (const FSetProperty* Set = CastField<FSetProperty>(Property))
        {
            FScriptSetHelper Items(Set, Value);
            for (FScriptSetHelper::FIterator It(Items); It; ++It)
            {
                Sorted.insert(TextOf(Set->ElementProp, Items.GetElementPtr(It)));
            }
        }
        else if (const FMapProperty* Map = CastField<FMapProperty>(Property))
        {
            FScriptMapHelper Pairs(Map, Value);
            for (FScriptMapHelper::FIterator It(Pairs); It; ++It)
            {
                const std::string Key = TextOf(Map->KeyProp, Pairs.GetKeyPtr(It));
                Sorted.insert(Key + "=" + TextOf(Map->ValueProp, Pairs.GetValuePtr(It)));
            }
        }
        return Joined({Sorted.begin(), Sorted.end()});
    }

    // Return the one value of Property at Value as a text that is equal on two peers when their state is. The engine's
    // own text will not do: it rounds floats, and shows handles and the numbers of spawned objects.
    std::string FLayouts::TextOf(const FProperty* Property, const void* Value) const
    {
        const FNumericProperty* Number = CastField<FNumericProperty>(Property);
        if (Number && Number->IsFloatingPoint())
        {
            return ExactText(Number->GetFloatingPointPropertyValue(Value));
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
        if (Property->IsA<FSetProperty>() || Property->IsA<FMapProperty>())
        {
            return TextOfSetOrMap(Property, Value);
        }
        if (Property->IsA<FStrProperty>())
        {
            return "\"" + Utf8(static_cast<const FString*>(Value)->ReplaceCharWithEscapedChar()) + "\"";
        }
        // A soft pointer goes by its path, below, as only some peers may have loaded its object.
        const FObjectPropertyBase* Pointer = CastField<FObjectPropertyBase>(Property);
        if (Pointer && !Pointer->IsA<FSoftObjectProperty>())
        {
            return TextOfObject(Pointer->GetObjectPropertyValue(Value));
        }
        FString Exported;
        Property->ExportTextItem_Direct(Exported, Value, nullptr, nullptr, PPF_None);
        return Folded(Exported);
    }
}

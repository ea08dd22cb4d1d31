#include "MbsnapColumns.h"

#include "MbsnapContainers.h"
#include "UObject/EnumProperty.h"
#include "UObject/PropertyOptional.h"
#include "UObject/SoftObjectPtr.h"
#include "UObject/StrProperty.h"

namespace Mbsnap
{
    // Return the type of the struct that Property holds, or null if it holds none.
    static const UScriptStruct* StructOf(const FProperty* Property)
    {
        const FStructProperty* Struct = CastField<FStructProperty>(Property);
        return Struct ? static_cast<const UScriptStruct*>(Struct->Struct) : nullptr;
    }

    // Return whether Struct, which may be null, is an entity handle. Mass's and MassAPI's are both an index and a
    // serial number. MassAPI's is known by its name, so that the plugin need not include its header.
    static bool IsHandle(const UScriptStruct* Struct)
    {
        static const FName MassApiName(TEXT("EntityHandle"));
        constexpr int32 HandleSize = 2 * sizeof(int32);
        if (!Struct)
        {
            return false;
        }
        const bool bIsMassApis = Struct->GetFName() == MassApiName && Struct->GetStructureSize() == HandleSize;
        return bIsMassApis || Struct == FMassEntityHandle::StaticStruct();
    }

    // Return the type of the struct that Property holds, if that is recorded member by member, and else null.
    const UScriptStruct* PlainStructOf(const FProperty* Property)
    {
        const UScriptStruct* Struct = StructOf(Property);
        return IsHandle(Struct) || Struct == FInstancedStruct::StaticStruct() ? nullptr : Struct;
    }

    // Return the kind of a property that is a number or an enum, or nothing for any other.
    static std::optional<Kind> KindOfNumber(const FProperty* Property)
    {
        if (const FEnumProperty* Enum = CastField<FEnumProperty>(Property))
        {
            return KindOfNumber(Enum->GetUnderlyingProperty());
        }
        const std::pair<bool, Kind> Choices[] = {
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

    // Return the column of a Bool, which may be one bit of a bit field.
    static FColumn BoolColumn(const FBoolProperty* Bool)
    {
        const uint8 Mask = Bool->GetFieldMask();
        const auto Read = [Mask](const void* Byte, std::string& Out)
        {
            Out += (*static_cast<const uint8*>(Byte) & Mask) != 0 ? '\1' : '\0';
        };
        return {"", EShape::Number, Kind::Bool, Read, 1, Bool->GetByteOffset(), Mask};
    }

    // Return the columns of a container of Size bytes, whose items lie Stride bytes apart where ItemsAt says.
    template <typename FItemsAt>
    static FColumns ArrayColumns(FColumns Item, std::size_t Stride, std::size_t Size, FItemsAt ItemsAt)
    {
        const auto CountAt = [ItemsAt](const void* Container)
        {
            return ItemsAt(Container).Count;
        };
        const auto ForEachItem = [Stride, ItemsAt](const void* Container, const auto& Visit)
        {
            const FItems Items = ItemsAt(Container);
            for (int32 Index = 0; Index < Items.Count; ++Index)
            {
                Visit(Items.First + Index * Stride);
            }
        };
        return ContainerColumns(std::move(Item), Size, CountAt, ForEachItem);
    }

    // Prepare to describe the structs of one world, whose plain pointers are as InPointers says. Unless bRemembers,
    // texts and the layouts of instanced structs are worked out again whenever they are read.
    FColumnMaker::FColumnMaker(
        const FMassEntityManager& InManager, const FIdOf& InIdOf, EPointers InPointers, bool bRemembers)
        : Manager(InManager), IdOf(InIdOf), Pointers(InPointers), bRemembersTypes(bRemembers), Texts(bRemembers)
    {
    }

    // Return the columns of Property: those of its one item, or of a container if it is a C array.
    FColumns FColumnMaker::OfProperty(const FProperty* Property)
    {
        const int32 Count = Property->ArrayDim;
        if (Count == 1)
        {
            return OfItem(Property);
        }
        return ArrayColumns(OfItem(Property), Property->GetElementSize(), Property->GetSize(), [Count](const void* At)
        {
            return FItems{static_cast<const uint8*>(At), Count};
        });
    }

    // Return the columns of one item of Property: numbers where it can, ids for entity handles, and else text.
    FColumns FColumnMaker::OfItem(const FProperty* Property)
    {
        const std::size_t Size = Property->GetElementSize();
        if (const FBoolProperty* Bool = CastField<FBoolProperty>(Property))
        {
            return {BoolColumn(Bool)};
        }
        if (const std::optional<Kind> NumberKind = KindOfNumber(Property))
        {
            const auto Read = [Size](const void* Number, std::string& Out)
            {
                Append(Out, static_cast<const char*>(Number), Size);
            };
            return {{"", EShape::Number, *NumberKind, Read, Size}};
        }
        if (const UScriptStruct* Struct = StructOf(Property))
        {
            return OfStruct(Struct);
        }
        if (FColumns Columns = OfContainer(Property); !Columns.empty())
        {
            return Columns;
        }
        return {{"", EShape::Text, Kind::UInt8, TextReader(Property), Size}};
    }

    // Return the columns of each UPROPERTY of Struct, or those of a handle or an instanced struct.
    FColumns FColumnMaker::OfStruct(const UScriptStruct* Struct)
    {
        const std::size_t Size = Struct->GetStructureSize();
        if (IsHandle(Struct))
        {
            return {HandleColumn(Size)};
        }
        if (Struct == FInstancedStruct::StaticStruct())
        {
            const auto HeldAt = [](const void* Value)
            {
                const FInstancedStruct& Held = *static_cast<const FInstancedStruct*>(Value);
                return FHeldStruct{Held.IsValid() ? Held.GetScriptStruct() : nullptr, Held.GetMemory()};
            };
            return OfHeldStruct(HeldAt, Size);
        }
        if (std::find(OpenStructs.begin(), OpenStructs.end(), Struct) != OpenStructs.end())
        {
            // A struct that holds a container of itself would have columns without end.
            const auto HeldAt = [Struct](const void* Value)
            {
                return FHeldStruct{Struct, Value};
            };
            return OfHeldStruct(HeldAt, Size);
        }
        OpenStructs.push_back(Struct);
        FColumns Columns;
        for (TFieldIterator<FProperty> It(Struct); It; ++It)
        {
            const FColumns Own = Nested(OfProperty(*It), "." + Utf8(It->GetName()), It->GetOffset_ForInternal());
            Columns.insert(Columns.end(), Own.begin(), Own.end());
        }
        OpenStructs.pop_back();
        return Columns;
    }

    // Return the columns of an array, an optional, a set or a map, or none if Property is anything else.
    FColumns FColumnMaker::OfContainer(const FProperty* Property)
    {
        const std::size_t Size = Property->GetElementSize();
        if (const FArrayProperty* Array = CastField<FArrayProperty>(Property))
        {
            return ArrayColumns(OfItem(Array->Inner), Array->Inner->GetElementSize(), Size, [Array](const void* At)
            {
                return ItemsOfArray(Array, At);
            });
        }
        if (const FOptionalProperty* Optional = CastField<FOptionalProperty>(Property))
        {
            return ArrayColumns(OfItem(Optional->GetValueProperty()), 0, Size, [Optional](const void* At)
            {
                const void* Held = Optional->GetValuePointerForReadIfSet(At);
                return FItems{static_cast<const uint8*>(Held), Held ? 1 : 0};
            });
        }
        if (const FSetProperty* Set = CastField<FSetProperty>(Property))
        {
            return SortedColumns<FScriptSetHelper>(Set, OfItem(Set->ElementProp), [](auto& Helper, auto It)
            {
                return Helper.GetElementPtr(It);
            });
        }
        if (const FMapProperty* Map = CastField<FMapProperty>(Property))
        {
            FColumns Pair = Nested(OfItem(Map->KeyProp), ".Key", 0);
            const FColumns Value = Nested(OfItem(Map->ValueProp), ".Value", Map->MapLayout.ValueOffset);
            Pair.insert(Pair.end(), Value.begin(), Value.end());
            return SortedColumns<FScriptMapHelper>(Map, Pair, [](auto& Helper, auto It)
            {
                return Helper.GetPairPtr(It);
            });
        }
        return {};
    }

    // Return the columns of a value of Size bytes, in which HeldAt finds a struct of any type. Its members cannot have
    // columns of their own, so Text has the type's name and its texts, and Numbers all of its numbers.
    FColumns FColumnMaker::OfHeldStruct(const std::function<FHeldStruct(const void*)>& HeldAt, std::size_t Size)
    {
        const auto FlatAt = [this, HeldAt](const void* Value)
        {
            const FHeldStruct Held = HeldAt(Value);
            FFlatValue Flat;
            Texts.AppendName(Held.Type ? Held.Type->GetFName() : FName(), Flat.Text);
            if (Held.Type)
            {
                Flat.Add(*OfHeldType(Held.Type), Held.Memory);
            }
            return Flat;
        };
        const auto ReadText = [FlatAt](const void* Value, std::string& Out)
        {
            Out += FlatAt(Value).Text;
        };
        const auto ReadCount = [FlatAt](const void* Value, std::string& Out)
        {
            const auto Count = static_cast<int32>(FlatAt(Value).Numbers.size());
            Append(Out, &Count);
        };
        const auto ReadNumbers = [FlatAt](const void* Value, std::string& Out)
        {
            const FFlatValue Flat = FlatAt(Value);
            Append(Out, Flat.Numbers.data(), Flat.Numbers.size());
        };
        return {{".Text", EShape::Text, Kind::UInt8, ReadText, Size},
            {std::string(".Numbers") + CountColumn, EShape::Numbers, Kind::Int32, ReadCount, Size},
            {std::string(".Numbers") + ItemsColumn, EShape::Numbers, Kind::Double, ReadNumbers, Size}};
    }

    // Return the columns of a Type that has turned up while a value is read. They are worked out once.
    std::shared_ptr<const FColumns> FColumnMaker::OfHeldType(const UScriptStruct* Type)
    {
        FKnownType& Known = HeldTypes[Type];
        if (!bRemembersTypes || Known.Type.Get() != Type)
        {
            Known = {Type, std::make_shared<const FColumns>(OfStruct(Type))};
        }
        return Known.Columns;
    }

    // Return the column of a handle of Size bytes, which is its entity's id, or -1. The game's function never sees a
    // handle that is unset or whose entity has gone.
    FColumn FColumnMaker::HandleColumn(std::size_t Size) const
    {
        const auto IdAt = [this](const void* Handle)
        {
            const int32* Numbers = static_cast<const int32*>(Handle);
            const FMassEntityHandle Entity(Numbers[0], Numbers[1]);
            return Manager.IsEntityActive(Entity) ? IdOf(Entity) : -1;
        };
        const auto Read = [IdAt](const void* Handle, std::string& Out)
        {
            const int32 Id = IdAt(Handle);
            Append(Out, &Id);
        };
        return {"", EShape::Handle, Kind::Int32, Read, Size, 0, 0xFF, IdAt};
    }

    // Return a reader that appends one item of Property as a text that is equal on two peers when their state is.
    Member::Reader FColumnMaker::TextReader(const FProperty* Property)
    {
        if (Property->IsA<FStrProperty>())
        {
            return [](const void* Value, std::string& Out)
            {
                if (const FString& Text = *static_cast<const FString*>(Value); !Text.IsEmpty())
                {
                    AppendString(Text, Out);
                }
            };
        }
        if (Property->IsA<FNameProperty>())
        {
            return [this](const void* Value, std::string& Out)
            {
                Texts.AppendName(*static_cast<const FName*>(Value), Out);
            };
        }
        if (Property->IsA<FSoftObjectProperty>())
        {
            return [this](const void* Value, std::string& Out)
            {
                Texts.AppendSoftPath(static_cast<const FSoftObjectPtr*>(Value)->ToSoftObjectPath(), Out);
            };
        }
        const bool bMayDangle = Property->IsA<FObjectProperty>() && Pointers == EPointers::MayDangle;
        if (bMayDangle || Property->IsA<FInterfaceProperty>())
        {
            // Each of these starts with the object's address, or with a handle of that size, which is 0 for null.
            return [](const void* Value, std::string& Out)
            {
                std::uintptr_t Address = 0;
                std::memcpy(&Address, Value, sizeof(Address));
                Out += Address != 0 ? "set" : "none";
            };
        }
        if (const FObjectPropertyBase* Pointer = CastField<FObjectPropertyBase>(Property))
        {
            return [this, Pointer](const void* Value, std::string& Out)
            {
                Texts.AppendObject(Pointer->GetObjectPropertyValue(Value), Out);
            };
        }
        return [Property](const void* Value, std::string& Out)
        {
            FString Exported;
            Property->ExportTextItem_Direct(Exported, Value, nullptr, nullptr, PPF_None);
            Out += Folded(Exported);
        };
    }
}

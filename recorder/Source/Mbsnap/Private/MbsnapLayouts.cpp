#include "MbsnapLayouts.h"

namespace Mbsnap
{
    // Return the member called Name that records Column, whose value starts at Offset.
    static Member MemberOfColumn(const FColumn& Column, const std::string& Name, std::size_t Offset)
    {
        const std::size_t Start = Offset + Column.Offset;
        switch (Column.Shape)
        {
        case EShape::Number:
            return Column.ItemKind == Kind::Bool ? Member::Bit(Name, Start, Column.Mask)
                                                 : Member(Name, Column.ItemKind, Start);
        case EShape::Handle:
            return Member::Handle(Name, Start, Column.Size, Column.IdAt);
        case EShape::Numbers:
            return Member::List(Name, Column.ItemKind, Start, Column.Size, Column.Read);
        default:
            return Member::Text(Name, Start, Column.Size, Column.Read);
        }
    }

    // Return a reader that appends all the items of Property, which is a TArray or a C array, as they lie in memory.
    static Member::Reader WholeItemsReader(const FProperty* Property)
    {
        const FArrayProperty* Array = CastField<FArrayProperty>(Property);
        if (!Array)
        {
            return [Size = static_cast<std::size_t>(Property->GetSize())](const void* Value, std::string& Out)
            {
                Append(Out, static_cast<const uint8*>(Value), Size);
            };
        }
        const std::size_t ItemSize = Array->Inner->GetElementSize();
        return [Array, ItemSize](const void* Value, std::string& Out)
        {
            if (const FItems Items = ItemsOfArray(Array, Value); Items.Count != 0)
            {
                Append(Out, Items.First, Items.Count * ItemSize);
            }
        };
    }

    // Prepare to describe the structs of one world, whose plain pointers are as Pointers says.
    FLayouts::FLayouts(const FMassEntityManager& Manager, const FIdOf& IdOf, EPointers Pointers, bool bInUsesShortcuts)
        : Columns(Manager, IdOf, Pointers, bInUsesShortcuts), bUsesShortcuts(bInUsesShortcuts)
    {
    }

    // Return the members for each UPROPERTY of Struct but the one named LeftOut, for FlightRecorder::AddType.
    std::vector<Member> FLayouts::MembersOf(const UScriptStruct* Struct, FName LeftOut)
    {
        std::vector<Member> Members;
        for (TFieldIterator<FProperty> It(Struct); It; ++It)
        {
            if (It->GetFName() != LeftOut)
            {
                AddMembers(*It, Members);
            }
        }
        return Members;
    }

    // Add the Members that record Property.
    void FLayouts::AddMembers(const FProperty* Property, std::vector<Member>& Members)
    {
        const std::string Name = Utf8(Property->GetName());
        const std::size_t Offset = Property->GetOffset_ForInternal();
        if (const UScriptStruct* Struct = PlainStructOf(Property); Struct && Property->ArrayDim == 1)
        {
            Members.emplace_back(Name, MembersOf(Struct), Offset);
            return;
        }
        const FColumns All = Columns.OfProperty(Property);
        const bool bIsListOfNumbers = All.size() == 2 && All[1].Name == ItemsColumn && All[1].Shape == EShape::Numbers;
        const std::size_t Done = bUsesShortcuts ? AddWholeItems(Property, Members) : 0;
        for (std::size_t Index = Done; Index < All.size(); ++Index)
        {
            // The recorder knows the length of a list of numbers, so that needs no count.
            if (!bIsListOfNumbers || All[Index].Name != CountColumn)
            {
                Members.push_back(MemberOfColumn(All[Index], bIsListOfNumbers ? Name : Name + All[Index].Name, Offset));
            }
        }
    }

    // A shortcut for an array, whose count and plain numbers are its first columns: add one of the Members that copies
    // whole items in place of reading those one by one. Return for how many of Property's columns that stands.
    std::size_t FLayouts::AddWholeItems(const FProperty* Property, std::vector<Member>& Members)
    {
        const FArrayProperty* Array = CastField<FArrayProperty>(Property);
        if (!Array && Property->ArrayDim == 1)
        {
            return 0;
        }
        const FProperty* Item = Array ? Array->Inner : Property;
        const std::string Name = Utf8(Property->GetName());
        const std::size_t Offset = Property->GetOffset_ForInternal();
        const std::size_t Size = Property->GetSize();
        std::vector<Member> Numbers;
        for (const FColumn& Column : Columns.OfItem(Item))
        {
            if (Column.Shape != EShape::Number)
            {
                continue;
            }
            if (Column.Name.empty())  // the item is a number itself
            {
                Members.push_back(Member::List(Name, Column.ItemKind, Offset, Size, WholeItemsReader(Property)));
                return 2;
            }
            Numbers.push_back(MemberOfColumn(Column, Column.Name.substr(1), 0));
        }
        if (Numbers.empty())
        {
            return 0;
        }
        const std::size_t ItemSize = Item->GetElementSize();
        Members.push_back(Member::ListOfStructs(Name, ItemSize, Numbers, Offset, Size, WholeItemsReader(Property)));
        return 1 + Numbers.size();
    }
}

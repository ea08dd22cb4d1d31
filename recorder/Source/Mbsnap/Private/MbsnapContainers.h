// Turns the columns of one item into those of a container of such items, whatever sort of container that is.
#pragma once

#include "MbsnapColumns.h"

namespace Mbsnap
{
    // All that some value holds, as numbers and text. It serves where columns of its own cannot be had.
    struct FFlatValue
    {
        std::vector<std::uint64_t> Numbers;  // the bits of doubles
        std::string Text;

        // Add what these Columns hold of the value at Address.
        void Add(const FColumns& Columns, const void* Address);
    };

    // Return Columns as those of a value that has their own value at Offset, under Name, which starts with a dot.
    FColumns Nested(FColumns Columns, const std::string& Name, std::size_t Offset);

    // Put the addresses of Items, which have these Columns, in an order that depends only on what they hold.
    void SortByContent(std::vector<const uint8*>& Items, const FColumns& Columns);

    // Return the columns of a container of Size bytes, given those of one Item. The count comes first, and then the
    // item's plain numbers. CountAt takes the container's address. ForEachItem takes that too, and a function to call
    // with the address of each item.
    template <typename FCountAt, typename FForEachItem>
    FColumns ContainerColumns(FColumns Item, std::size_t Size, FCountAt CountAt, FForEachItem ForEachItem)
    {
        const auto ReadCount = [CountAt](const void* Container, std::string& Out)
        {
            const int32 Count = CountAt(Container);
            Append(Out, &Count);
        };
        FColumns Columns{{CountColumn, EShape::Numbers, Kind::Int32, ReadCount, Size}};

        const bool bItemHasNoMembers = !Item.empty() && (Item[0].Name.empty() || Item[0].Name == CountColumn);
        std::stable_partition(Item.begin(), Item.end(), [](const FColumn& Column)
        {
            return Column.Shape == EShape::Number;
        });
        for (const FColumn& Inner : Nested(std::move(Item), bItemHasNoMembers ? ItemsColumn : "", 0))
        {
            const auto ReadAll = [ForEachItem, Inner](const void* Container, std::string& Out)
            {
                ForEachItem(Container, [&](const uint8* Address)
                {
                    Inner.Read(Address + Inner.Offset, Out);
                    if (Inner.Shape == EShape::Text)
                    {
                        Out += '\0';
                    }
                });
            };
            const EShape Shape = Inner.IsText() ? EShape::Texts : EShape::Numbers;
            Columns.push_back({Inner.Name, Shape, Inner.ItemKind, ReadAll, Size});
        }
        return Columns;
    }

    // Return the columns of a set or a map, given those of one Item. FHelper is the engine's helper for
    // Property, and AddressOf takes that and its iterator. The items are sorted, because their order in memory depends
    // on what was once removed.
    template <typename FHelper, typename FPropertyType, typename FAddressOf>
    FColumns SortedColumns(const FPropertyType* Property, const FColumns& Item, FAddressOf AddressOf)
    {
        const auto ItemColumns = std::make_shared<const FColumns>(Item);
        const auto CountAt = [Property](const void* Container)
        {
            return FHelper(Property, Container).Num();
        };
        return ContainerColumns(Item, Property->GetElementSize(), CountAt, [=](const void* Container, const auto& Visit)
        {
            FHelper Helper(Property, Container);
            std::vector<const uint8*> Items;
            for (typename FHelper::FIterator It(Helper); It; ++It)
            {
                Items.push_back(AddressOf(Helper, It));
            }
            SortByContent(Items, *ItemColumns);
            std::for_each(Items.begin(), Items.end(), Visit);
        });
    }
}

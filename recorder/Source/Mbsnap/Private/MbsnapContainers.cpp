#include "MbsnapContainers.h"

#include <bit>

namespace Mbsnap
{
    // Add the numbers of the type T in Bytes to Numbers, as the bits of doubles. Every NaN becomes the same one.
    template <typename T>
    static void AddAsDoubles(const std::string& Bytes, std::vector<std::uint64_t>& Numbers)
    {
        for (std::size_t Start = 0; Start < Bytes.size(); Start += sizeof(T))
        {
            T Number;
            std::memcpy(&Number, &Bytes[Start], sizeof(T));
            const double Real = static_cast<double>(Number);
            Numbers.push_back(FMath::IsNaN(Real) ? 0x7FF8000000000000U : std::bit_cast<std::uint64_t>(Real));
        }
    }

    // Add what each of these Columns holds of the value at Address, in turn.
    void FFlatValue::Add(const FColumns& Columns, const void* Address)
    {
        // By Kind. A double cannot hold every 64-bit integer, so each of those becomes its low and its high half.
        static constexpr std::array AddersByKind{&AddAsDoubles<uint8>, &AddAsDoubles<int8>, &AddAsDoubles<uint8>,
            &AddAsDoubles<int16>, &AddAsDoubles<uint16>, &AddAsDoubles<int32>, &AddAsDoubles<uint32>,
            &AddAsDoubles<uint32>, &AddAsDoubles<uint32>, &AddAsDoubles<float>, &AddAsDoubles<double>};
        std::string Bytes;
        for (const FColumn& Column : Columns)
        {
            Bytes.clear();
            Column.Read(static_cast<const uint8*>(Address) + Column.Offset, Bytes);
            if (Column.Shape == EShape::Text || Column.Shape == EShape::Texts)
            {
                // A zero byte must not stay, since it would end this whole text within a container.
                std::replace(Bytes.begin(), Bytes.end(), '\0', '\t');
                Text += '\n';
                Text += Bytes;
            }
            else
            {
                AddersByKind[static_cast<std::size_t>(Column.ItemKind)](Bytes, Numbers);
            }
        }
    }

    // Return Columns with Name before each name, and Offset added to each offset.
    FColumns Nested(FColumns Columns, const std::string& Name, std::size_t Offset)
    {
        for (FColumn& Column : Columns)
        {
            Column.Name = Name + Column.Name;
            Column.Offset += Offset;
        }
        return Columns;
    }

    // Sort the addresses of Items by all that their Columns hold. A key alone would not do, since two keys can be
    // recorded alike, as handles of dead entities are.
    void SortByContent(std::vector<const uint8*>& Items, const FColumns& Columns)
    {
        if (Items.size() < 2)
        {
            return;
        }
        std::vector<std::tuple<std::string, std::vector<std::uint64_t>, const uint8*>> Sorted;
        Sorted.reserve(Items.size());
        for (const uint8* Item : Items)
        {
            FFlatValue Flat;
            Flat.Add(Columns, Item);
            Sorted.emplace_back(std::move(Flat.Text), std::move(Flat.Numbers), Item);
        }
        std::sort(Sorted.begin(), Sorted.end());
        for (std::size_t Index = 0; Index < Items.size(); ++Index)
        {
            Items[Index] = std::get<const uint8*>(Sorted[Index]);
        }
    }
}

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

    // Add the numbers of this ItemKind in Bytes to Numbers, as the bits of doubles.
    static void AddNumbers(Kind ItemKind, const std::string& Bytes, std::vector<std::uint64_t>& Numbers)
    {
        // By Kind. A double cannot hold every 64-bit integer, so each of those becomes its low and its high half.
        static constexpr std::array AddersByKind{&AddAsDoubles<uint8>, &AddAsDoubles<int8>, &AddAsDoubles<uint8>,
            &AddAsDoubles<int16>, &AddAsDoubles<uint16>, &AddAsDoubles<int32>, &AddAsDoubles<uint32>,
            &AddAsDoubles<uint32>, &AddAsDoubles<uint32>, &AddAsDoubles<float>, &AddAsDoubles<double>};
        AddersByKind[static_cast<std::size_t>(ItemKind)](Bytes, Numbers);
    }

    // Add what each of these Columns holds of the value at Address, in turn.
    void FFlatValue::Add(const FColumns& Columns, const void* Address)
    {
        std::string Bytes;
        for (const FColumn& Column : Columns)
        {
            Bytes.clear();
            Column.Read(static_cast<const uint8*>(Address) + Column.Offset, Bytes);
            if (Column.IsText())
            {
                // A zero byte must not stay, since it would end this whole text within a container.
                std::replace(Bytes.begin(), Bytes.end(), '\0', '\t');
                Text += '\n';
                Text += Bytes;
            }
            else
            {
                AddNumbers(Column.ItemKind, Bytes, Numbers);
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

    // Return bytes that sort the Item by its first column, then by its second, and so on. Numbers is only working
    // memory.
    static std::string SortingBytes(const uint8* Item, const FColumns& Columns, std::vector<std::uint64_t>& Numbers)
    {
        std::string All;
        std::string Bytes;
        for (const FColumn& Column : Columns)
        {
            if (Column.IsText())
            {
                Column.Read(Item + Column.Offset, All);
                All += '\0';
                continue;
            }
            Bytes.clear();
            Numbers.clear();
            Column.Read(Item + Column.Offset, Bytes);
            AddNumbers(Column.ItemKind, Bytes, Numbers);
            for (const std::uint64_t Bits : Numbers)
            {
                for (int32 Shift = 56; Shift >= 0; Shift -= 8)  // the highest byte counts most
                {
                    All += static_cast<char>(Bits >> Shift);
                }
            }
        }
        return All;
    }

    // Sort the addresses of Items by all that their Columns hold. A map's key comes first, so that a value which
    // differs between peers does not move the other items. A key alone would not do, since two keys can be recorded
    // alike, as handles of dead entities are.
    void SortByContent(std::vector<const uint8*>& Items, const FColumns& Columns)
    {
        if (Items.size() < 2)
        {
            return;
        }
        std::vector<std::pair<std::string, const uint8*>> Sorted;
        Sorted.reserve(Items.size());
        std::vector<std::uint64_t> Numbers;
        for (const uint8* Item : Items)
        {
            Sorted.emplace_back(SortingBytes(Item, Columns, Numbers), Item);
        }
        std::sort(Sorted.begin(), Sorted.end());
        for (std::size_t Index = 0; Index < Items.size(); ++Index)
        {
            Items[Index] = Sorted[Index].second;
        }
    }
}

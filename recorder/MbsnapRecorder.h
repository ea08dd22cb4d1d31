// A flight recorder for lockstep games. It writes checksums ("sums") of every member for the whole match, and keeps
// the last frames whole, values and all, until you flush them. `mbsnap timeline` compares two peers' recordings.
//
//     Mbsnap::FlightRecorder Recorder("Server.mbrec", 90);  // keep the last 90 ticks whole
//     const auto Vitals = Recorder.AddType("Vitals", sizeof(FVitals),
//         {{"Health", Mbsnap::Kind::Float, offsetof(FVitals, Health)},
//             {"Kills", Mbsnap::Kind::Int32, offsetof(FVitals, Kills)}});
//
//     Recorder.Begin(Tick);                      // at the end of each tick
//     Recorder.Add(Vitals, Ids, Column, Count);  // Count ids, and as many FVitals
//     Recorder.End();
//
//     Recorder.Flush();                          // when the game notices a desync
//
// This is the only file to copy. It needs C++17 and a little-endian machine, and neither exceptions nor RTTI.
// The interface comes first, and is all that a game needs to read. docs/capturing.md is the manual.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <deque>
#include <exception>
#include <filesystem>
#include <fstream>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

// =====================================================================================================================
// The interface
// =====================================================================================================================

namespace Mbsnap
{
    namespace Detail
    {
        enum class Form : std::uint8_t;
        struct Field;
        struct Layout;
        struct Rows;
        struct Capture;
        class JobQueue;
    }

    // The type of a number or a bool. Files store these by their numbers, so their order is fixed.
    enum class Kind : std::uint8_t
    {
        Bool,
        Int8,
        UInt8,
        Int16,
        UInt16,
        Int32,
        UInt32,
        Int64,
        UInt64,
        Float,
        Double
    };

    // The formats in which mbsnap can read a whole frame. Files store these by their numbers too.
    enum class Compression : std::uint8_t
    {
        None,
        Lz4Block,
        Zlib,
        Zstd
    };

    // How a FlightRecorder uses threads and memory. The defaults need no thread and no library.
    struct RecorderOptions
    {
        // The most bytes that the whole frames may take, before the oldest are dropped. Frames that wait for the
        // worker may take a quarter more.
        std::size_t MemoryBudget = std::size_t{512} << 20;

        // Run Task soon, on any thread. With a worker, the game's thread only copies. Without one, End and Flush do
        // the work themselves. A task may safely run after the recorder has gone.
        std::function<void(std::function<void()> Task)> Worker;

        // Fill Out with the compressed form of the frame Raw, or return false to keep that frame as it is.
        // It runs wherever the worker's tasks do.
        std::function<bool(const std::string& Raw, std::string& Out)> Compress;

        // The format that Compress writes.
        Compression Compressed = Compression::Lz4Block;
    };

    // One member of a struct, described for FlightRecorder::AddType. Offset is where it starts in that struct.
    class Member
    {
    public:
        // Append to Out what the member at Address holds. Add calls it once for each entity, on the game's thread.
        using Reader = std::function<void(const void* Address, std::string& Out)>;

        // Describe a number or a bool.
        Member(std::string Name, Kind ValueKind, std::size_t Offset);

        // Describe a nested struct. The offsets of its Members count from its own start.
        Member(const std::string& Name, const std::vector<Member>& Members, std::size_t Offset);

        // Describe a bool in a bit field. Mask selects its bit in the byte at Offset.
        static Member Bit(std::string Name, std::size_t Offset, std::uint8_t Mask);

        // Describe a reference to an entity, which takes Size bytes. Handles differ between peers, so the entity's id
        // is recorded instead. IdOf gets the handle's address, and returns that id, or -1 for no entity.
        static Member Handle(
            std::string Name, std::size_t Offset, std::size_t Size, std::function<std::int32_t(const void*)> IdOf);

        // Describe a container of numbers or bools, whose items Read appends. Size is that of the container itself.
        static Member List(std::string Name, Kind ItemKind, std::size_t Offset, std::size_t Size, Reader Read);

        // Describe a string, a name, or anything else that holds an address, as the UTF-8 text that Read appends.
        // Size is that of the member itself.
        static Member Text(std::string Name, std::size_t Offset, std::size_t Size, Reader Read);

    private:
        friend class FlightRecorder;

        Member(
            std::string Name, Detail::Form StoredAs, Kind ItemKind, std::size_t Offset, std::size_t Size, Reader Read);

        std::vector<Detail::Field> Fields;  // this member alone, or all that a nested struct holds
    };

    // Append the bytes of Count items to Out. The Reader of a Member::List hands over its items with this.
    template <typename T>
    void Append(std::string& Out, const T* Items, std::size_t Count = 1);

    // Records one peer's match in one file. Call it from one thread.
    //
    // A frame is the game's state at one moment: the end of a tick, or a named checkpoint within one. The recorder
    // never waits for a slow worker or stops at a full disk. It drops frames instead, and the file says which.
    class FlightRecorder
    {
    public:
        // Stands for a type that AddType or AddTag has described.
        enum class Type : std::size_t
        {
        };

        // Start a recording at Path, which is UTF-8, and hold the frames of the last TicksToKeep ticks for Flush.
        // A file that is already there is kept, as Name-backup-1.mbrec and so on.
        FlightRecorder(const std::string& Path, std::size_t TicksToKeep, RecorderOptions Options = {});

        // End an open frame, finish the sums and any flush, and close the file. Frames that were not flushed are
        // not written.
        ~FlightRecorder();

        FlightRecorder(const FlightRecorder&) = delete;
        FlightRecorder& operator=(const FlightRecorder&) = delete;

        // Describe a struct of Size bytes, and return what stands for it in Add. Call it at any time and in any order,
        // since peers' types and members are paired by name. Bytes that no member describes are recorded too.
        // A member that lies outside the struct or lacks its Reader is left out, and a note in the file says so.
        Type AddType(const std::string& Name, std::size_t Size, const std::vector<Member>& Members);

        // Describe a type without data, which an entity either has or lacks. Give Add a null Column for it.
        Type AddTag(const std::string& Name);

        // Open the frame for the end of Tick, or for the named Checkpoint within it. A frame that is open is ended.
        void Begin(std::int64_t Tick, const std::string& Checkpoint = {});

        // Copy Count entities into the open frame: their Ids, and one struct for each from the array Column.
        // An id must mean the same entity on every peer, and -1 is for entities that have none. The order of
        // entities and of calls does not matter. Outside a frame, this does nothing.
        void Add(Type Which, const std::int32_t* Ids, const void* Column, std::size_t Count);

        // Do as Add does, for Count entities that all have the one struct at Value. Its Readers run only once.
        void AddShared(Type Which, const std::int32_t* Ids, const void* Value, std::size_t Count);

        // Copy state that belongs to no entity into the open frame, as Size bytes of Unreal's tagged properties.
        // Call it at most once for each Name in a frame.
        void AddBlob(const std::string& Name, const void* Data, std::size_t Size);

        // Close the open frame, if there is one, and have it summed and held. A frame that an exception has
        // interrupted is dropped, and the file says so.
        void End();

        // Record an event, such as a command, a join or a resync. mbsnap shows the notes near a desync.
        // Text is cut to 4,096 bytes.
        void Note(std::int64_t Tick, const std::string& Text);

        // End an open frame, write the frames that are held, and forget them. With a worker, this returns before
        // they are written. Return false if anything could not be written so far.
        bool Flush();

        // Do here and now all that the worker has not yet done.
        void Wait();

    private:
        Type AddLayout(Detail::Layout NewType);
        Type BlobType(const std::string& Name);
        Detail::Rows* RowsToFill(Type Which, const void* Values, std::size_t Count);
        std::unique_ptr<Detail::Capture> TakeOpenFrame();

        std::shared_ptr<Detail::JobQueue> Jobs;
        std::vector<std::shared_ptr<const Detail::Layout>> Layouts;  // a Type is an index here
        std::unique_ptr<Detail::Capture> OpenFrame;  // null outside a frame, and during one that is dropped
        std::int64_t LatestTick = 0;
        int ExceptionsAtBegin = 0;  // how many were in flight when the frame was opened
        bool bIsHalfAdded = false;  // true during an Add, and after one that an exception has ended
    };
}

// =====================================================================================================================
// The implementation
//
// A frame passes through these parts, each of which uses only those before it. docs/recording-format.md describes
// the bytes that they write.
//
//    1. Bytes           numbers and text as the file stores them
//    2. Layouts         a described struct, as a flat list of fields
//    3. Captures        what the game's thread copies between Begin and End
//    4. Sums            the checksums of one member over all entities
//    5. Packing         from a capture to columns and their sums, in one pass
//    6. Records         one function for each kind of record in the file
//    7. The file        writing records, and admitting to those that were lost
//    8. Whole frames    the last ticks, held in memory until a flush
//    9. The archive     all that the worker does with a frame or a flush
//   10. Jobs            the queue between the game's thread and the worker
//   11. The interface's own functions
// =====================================================================================================================

namespace Mbsnap::Detail
{
    // ---- 1. Bytes ---------------------------------------------------------------------------------------------------

    // Append the bytes of a number or an enum to Out.
    template <typename T>
    void Put(std::string& Out, T Value)
    {
        Append(Out, &Value);
    }

    // Append a size or a count to Out, in the 32 bits that the file has for each.
    inline void PutSize(std::string& Out, std::size_t Size)
    {
        Put(Out, static_cast<std::uint32_t>(Size));
    }

    // Append Text to Out, after its size.
    inline void PutText(std::string& Out, const std::string& Text)
    {
        PutSize(Out, Text.size());
        Out += Text;
    }

    // Return the Size bytes at Address as a number. Size is at most 8, and Address need not be aligned.
    inline std::uint64_t LoadBits(const char* Address, std::size_t Size)
    {
        std::uint64_t Bits = 0;
        std::memcpy(&Bits, Address, Size);
        return Bits;
    }

    // Copy Size bytes to Out, and return the address after them.
    inline char* CopyBytes(char* Out, const void* Data, std::size_t Size)
    {
        return std::copy_n(static_cast<const char*>(Data), Size, Out);
    }

    // Return how many bytes one value of this kind takes.
    constexpr std::size_t SizeOf(Kind ValueKind)
    {
        constexpr std::array<std::size_t, 11> Sizes{1, 1, 1, 2, 2, 4, 4, 8, 8, 4, 8};
        return Sizes[static_cast<std::size_t>(ValueKind)];
    }

    // ---- 2. Layouts -------------------------------------------------------------------------------------------------

    // What a field is, and so how a frame stores it. Files store these by their numbers, so their order is fixed.
    enum class Form : std::uint8_t
    {
        Value,
        Handle,
        List,
        Text,
        Undescribed,
        Blob
    };

    constexpr std::uint8_t AllBits = 0xFF;

    // A part of a struct that gets its own column and sums: a member that is no nested struct, or undescribed bytes.
    struct Field
    {
        std::string Name;  // with a dot after each struct that it is nested in
        Form StoredAs = Form::Value;
        Kind ItemKind = Kind::UInt8;
        std::size_t Offset = 0;
        std::size_t Size = 0;
        std::uint8_t Mask = AllBits;  // the bits that a one-byte field owns
        Member::Reader Read;

        // Return whether a Reader gives what is recorded of this field, in place of the struct's own bytes.
        bool NeedsReader() const
        {
            return StoredAs != Form::Value && StoredAs != Form::Undescribed;
        }

        // Return whether this field's column stores each row's size, because rows may differ in it.
        bool VariesInSize() const
        {
            return NeedsReader() && StoredAs != Form::Handle;
        }
    };

    // A type that the game has described. It never changes once it is shared, so both threads read it without a lock.
    struct Layout
    {
        std::string Name;
        std::size_t Size = 0;
        std::vector<Field> Fields;
        std::vector<std::size_t> FieldsWithReaders;  // indexes in Fields, so that Add need not search for them

        // Return whether AddBlob made this type, whose one row is then no entity.
        bool IsBlob() const
        {
            return !Fields.empty() && Fields[0].StoredAs == Form::Blob;
        }

        // Add a field. Return false, and leave it out, if it lies outside the struct or lacks the Reader it needs.
        bool TryAdd(const Field& NewField)
        {
            const bool bLiesInside = NewField.Offset <= Size && NewField.Size <= Size - NewField.Offset;
            if (!bLiesInside || (NewField.NeedsReader() && !NewField.Read))
            {
                return false;
            }
            if (NewField.NeedsReader())
            {
                FieldsWithReaders.push_back(Fields.size());
            }
            Fields.push_back(NewField);
            return true;
        }

        // Return a mask for each byte of the struct, of the bits that no field covers.
        std::vector<std::uint8_t> UncoveredBits() const
        {
            std::vector<std::uint8_t> Uncovered(Size, AllBits);
            for (const Field& Covering : Fields)
            {
                for (std::size_t Offset = Covering.Offset; Offset < Covering.Offset + Covering.Size; ++Offset)
                {
                    Uncovered[Offset] &= static_cast<std::uint8_t>(~Covering.Mask);
                }
            }
            return Uncovered;
        }

        // Add fields for all that the game did not describe, since forgotten state can desync too. Each ends at
        // a 4-byte boundary, so that padding hides no member beside it: bytes 5 to 11 become 5 to 7, and 8 to 11.
        void AddUndescribedFields()
        {
            const std::vector<std::uint8_t> Uncovered = UncoveredBits();
            for (std::size_t Offset = 0; Offset < Size; ++Offset)
            {
                const std::uint8_t Mask = Uncovered[Offset];
                const bool bExtendsLastField = Mask == AllBits && Offset % 4 != 0 && Uncovered[Offset - 1] == AllBits;
                if (bExtendsLastField)
                {
                    ++Fields.back().Size;
                }
                else if (Mask != 0)
                {
                    Fields.push_back({"", Form::Undescribed, Kind::UInt8, Offset, 1, Mask, nullptr});
                }
            }
        }
    };

    // The struct that AddBlob records, so that a blob can take the same way as a member with a Reader.
    struct BlobView
    {
        const char* Data = nullptr;
        std::size_t Size = 0;
    };

    // Return the type of the blob with this name. Its one field stands for the bytes that a BlobView points at.
    inline Layout BlobLayout(const std::string& Name)
    {
        const auto ReadBlob = [](const void* Address, std::string& Out)
        {
            const auto* Blob = static_cast<const BlobView*>(Address);
            Append(Out, Blob->Data, Blob->Size);
        };
        Layout Type{Name, sizeof(BlobView), {}, {}};
        Type.TryAdd({"", Form::Blob, Kind::UInt8, 0, sizeof(BlobView), AllBits, ReadBlob});
        return Type;
    }

    // ---- 3. Captures ------------------------------------------------------------------------------------------------

    // Append Count more copies of the last Size bytes of Bytes.
    inline void RepeatTail(std::string& Bytes, std::size_t Size, std::size_t Count)
    {
        const std::string Tail = Bytes.substr(Bytes.size() - Size);
        for (std::size_t Copy = 0; Copy < Count; ++Copy)
        {
            Bytes += Tail;
        }
    }

    // What one field's Reader gave for each row, one row after another.
    struct ReaderOutput
    {
        std::vector<std::uint32_t> RowSizes;  // in bytes
        std::string Bytes;

        // Run the Reader of Source on Count structs that lie Stride bytes apart, and keep what it gives for each.
        // An incomplete last item is cut off.
        void ReadRows(const Field& Source, const char* Structs, std::size_t Stride, std::size_t Count)
        {
            const std::size_t WholeItemsMask = ~(SizeOf(Source.ItemKind) - 1);  // each size is a power of two
            for (std::size_t Row = 0; Row < Count; ++Row)
            {
                const std::size_t Start = Bytes.size();
                Source.Read(Structs + Row * Stride + Source.Offset, Bytes);
                const std::size_t RowSize = (Bytes.size() - Start) & WholeItemsMask;
                Bytes.resize(Start + RowSize);
                RowSizes.push_back(static_cast<std::uint32_t>(RowSize));
            }
        }
    };

    // One type's part of a frame, with a row for each entity that has the type. The structs are copied as they are,
    // which is the least that the game's thread can do. Only Readers must run at once, while their pointers are good.
    struct Rows
    {
        std::shared_ptr<const Layout> Type;
        std::vector<std::int32_t> Ids;
        std::string Structs;
        std::vector<ReaderOutput> ReaderOutputs;  // one for each field, and empty where that has no Reader

        // Add Count rows, from as many ids and structs. A null Column stands for structs full of zeros.
        void Add(const std::int32_t* NewIds, const char* Column, std::size_t Count)
        {
            Ids.insert(Ids.end(), NewIds, NewIds + Count);
            if (Column == nullptr)
            {
                Structs.append(Type->Size * Count, '\0');
                return;
            }
            Structs.append(Column, Type->Size * Count);
            for (const std::size_t Index : Type->FieldsWithReaders)
            {
                ReaderOutputs[Index].ReadRows(Type->Fields[Index], Column, Type->Size, Count);
            }
        }

        // Add Count rows with these ids and the values of the last row, without running any Reader again.
        void RepeatLastRow(const std::int32_t* NewIds, std::size_t Count)
        {
            Ids.insert(Ids.end(), NewIds, NewIds + Count);
            RepeatTail(Structs, Type->Size, Count);
            for (const std::size_t Index : Type->FieldsWithReaders)
            {
                ReaderOutput& Output = ReaderOutputs[Index];
                const std::uint32_t RowSize = Output.RowSizes.back();
                Output.RowSizes.insert(Output.RowSizes.end(), Count, RowSize);
                RepeatTail(Output.Bytes, RowSize, Count);
            }
        }

        // Remove every row, but keep the memory for the next frame.
        void Clear()
        {
            Ids.clear();
            Structs.clear();
            for (ReaderOutput& Output : ReaderOutputs)
            {
                Output.RowSizes.clear();
                Output.Bytes.clear();
            }
        }

        // Return how many bytes these rows take in a whole frame: their count, their ids, and each field's column.
        std::size_t PackedSize() const
        {
            std::size_t RowSize = sizeof(std::int32_t);
            std::size_t ReadBytes = 0;
            for (std::size_t Index = 0; Index < Type->Fields.size(); ++Index)
            {
                const Field& Source = Type->Fields[Index];
                if (Source.VariesInSize())
                {
                    RowSize += sizeof(std::uint32_t);
                }
                else if (!Source.NeedsReader())
                {
                    RowSize += Source.Size;
                }
                ReadBytes += ReaderOutputs[Index].Bytes.size();
            }
            return sizeof(std::uint32_t) + RowSize * Ids.size() + ReadBytes;
        }
    };

    // A frame as the game's thread has copied it. Captures are used again, so that copying allocates nothing.
    struct Capture
    {
        std::int64_t Tick = 0;
        std::string Checkpoint;  // empty at the end of a tick
        std::vector<Rows> RowsByType;
        std::size_t PackedSize = 0;  // known once the capture is finished

        // Empty this capture, and make it that of the given moment.
        void Restart(std::int64_t InTick, const std::string& InCheckpoint)
        {
            Tick = InTick;
            Checkpoint = InCheckpoint;
            for (Rows& TypeRows : RowsByType)
            {
                TypeRows.Clear();
            }
        }

        // Give each of the recorder's Layouts its empty Rows, if it has none yet. Types can be added at any time.
        void CoverTypes(const std::vector<std::shared_ptr<const Layout>>& Layouts)
        {
            while (RowsByType.size() < Layouts.size())
            {
                const std::shared_ptr<const Layout>& Type = Layouts[RowsByType.size()];
                RowsByType.push_back({Type, {}, {}, std::vector<ReaderOutput>(Type->Fields.size())});
            }
        }

        // Make this capture ready for the worker: cover all of the recorder's Layouts, and work out PackedSize.
        void Finish(const std::vector<std::shared_ptr<const Layout>>& Layouts)
        {
            CoverTypes(Layouts);
            PackedSize = 0;
            for (const Rows& TypeRows : RowsByType)
            {
                PackedSize += TypeRows.PackedSize();
            }
        }
    };

    // ---- 4. Sums ----------------------------------------------------------------------------------------------------

    // The two checksums of one column. Neither depends on the order of entities. If only entity 37 differs between
    // two peers, ById differs by 37 times as much as Plain does, which is how mbsnap names it.
    struct Sums
    {
        std::uint32_t Plain = 0;
        std::uint32_t ById = 0;

        // Return sums that only hold a number of entities, which the file stores as a column like any other.
        static Sums OfCount(std::size_t Count)
        {
            return {static_cast<std::uint32_t>(Count), 0};
        }

        // Add the entity with this Id, whose value has this Hash.
        void Add(std::uint64_t Hash, std::int32_t Id)
        {
            const auto Folded = static_cast<std::uint32_t>(Hash ^ (Hash >> 32));
            Plain += Folded;
            ById += Folded * static_cast<std::uint32_t>(Id);
        }

        bool operator!=(const Sums& Other) const
        {
            return Plain != Other.Plain || ById != Other.ById;
        }
    };

    // Return a hash of Value. It must be far from linear, or equal changes to entities 36 and 38 would name 37.
    inline std::uint64_t Mix(std::uint64_t Value)
    {
        Value = (Value ^ (Value >> 32)) * 0x9E3779B97F4A7C15U;
        return (Value ^ (Value >> 29)) * 0xBF58476D1CE4E5B9U;
    }

    // Return the hash of an entity's id. It goes into the hash of each of its values, so that a swap of values
    // between two entities changes the sums.
    inline std::uint64_t HashOfId(std::int32_t Id)
    {
        return Mix(static_cast<std::uint32_t>(Id) + 0x94D049BB133111EBU);
    }

    // Return the Bits of a value, with one pattern for every NaN and one for every true. mbsnap compares those as
    // equal, so they must hash alike.
    inline std::uint64_t Canonical(std::uint64_t Bits, Kind ValueKind)
    {
        // Without its sign bit, a NaN is any pattern above that of infinity.
        constexpr std::uint64_t AnyNaN = ~std::uint64_t{0};
        switch (ValueKind)
        {
        case Kind::Float:
            return (Bits & 0x7FFFFFFFU) > 0x7F800000U ? AnyNaN : Bits;
        case Kind::Double:
            return (Bits << 1) > 0xFFE0000000000000U ? AnyNaN : Bits;
        case Kind::Bool:
            return std::uint64_t{Bits != 0};
        default:
            return Bits;
        }
    }

    // Return the sums of a field that has a Reader, from its Output for the entities with these Ids.
    inline Sums SumReaderOutput(const ReaderOutput& Output, Kind ItemKind, const std::vector<std::int32_t>& Ids)
    {
        // Eight bytes at a time, unless the items are smaller and Canonical must see each one.
        const std::size_t Step = ItemKind == Kind::Bool || ItemKind == Kind::Float ? SizeOf(ItemKind) : 8;
        const char* Next = Output.Bytes.data();
        Sums Total;
        for (std::size_t Row = 0; Row < Ids.size(); ++Row)
        {
            const char* RowEnd = Next + Output.RowSizes[Row];
            std::uint64_t Hash = Mix(HashOfId(Ids[Row]) ^ Output.RowSizes[Row]);
            while (Next < RowEnd)
            {
                const std::size_t Size = std::min<std::size_t>(Step, static_cast<std::size_t>(RowEnd - Next));
                // With a constant size, the usual case compiles to one load.
                const std::uint64_t Bits = Size == 8 ? LoadBits(Next, 8) : LoadBits(Next, Size);
                Hash = Mix(Hash ^ Canonical(Bits, ItemKind));
                Next += Size;
            }
            Total.Add(Hash, Ids[Row]);
        }
        return Total;
    }

    // The least and the greatest of some ids. mbsnap looks only between them for the entity that two sums name.
    struct IdRange
    {
        std::int32_t Least = INT32_MAX;
        std::int32_t Greatest = INT32_MIN;

        // Widen this range to hold Other, which may be empty.
        void Include(IdRange Other)
        {
            Least = std::min<std::int32_t>(Least, Other.Least);
            Greatest = std::max<std::int32_t>(Greatest, Other.Greatest);
        }
    };

    // Sums and counts a frame's entities, each once however many types it has. It is a hash table of its own,
    // because std::unordered_set would allocate for every entity in every frame.
    class IdSet
    {
    public:
        Sums Total;
        std::size_t Count = 0;
        IdRange Range;

        // Forget every id, but keep the memory for the next frame.
        void Clear()
        {
            std::fill(Slots.begin(), Slots.end(), EmptySlot);
            Total = {};
            Count = 0;
            Range = {};
        }

        // Take each of these Ids into Total, Count and Range, unless it is already there.
        void Add(const std::vector<std::int32_t>& Ids)
        {
            for (const std::int32_t Id : Ids)
            {
                const std::uint64_t Entry = UsedBit | static_cast<std::uint32_t>(Id);
                std::uint64_t& Slot = SlotFor(Entry);
                if (Slot == Entry)
                {
                    continue;
                }
                Slot = Entry;
                Total.Add(Mix(HashOfId(Id)), Id);
                Range.Include({Id, Id});
                ++Count;
                if (Count * 2 > Slots.size())
                {
                    Grow();
                }
            }
        }

    private:
        // Return the slot that holds Entry, or else the empty one where it belongs. An entry is an id and UsedBit.
        std::uint64_t& SlotFor(std::uint64_t Entry)
        {
            const std::size_t IndexMask = Slots.size() - 1;
            std::size_t Index = ((Entry * 0x9E3779B97F4A7C15U) >> 32) & IndexMask;
            while (Slots[Index] != EmptySlot && Slots[Index] != Entry)
            {
                Index = (Index + 1) & IndexMask;
            }
            return Slots[Index];
        }

        // Move the entries to a table of twice the size, so that it stays at most half full.
        void Grow()
        {
            std::vector<std::uint64_t> OldSlots(Slots.size() * 2, EmptySlot);
            OldSlots.swap(Slots);
            for (const std::uint64_t Entry : OldSlots)
            {
                if (Entry != EmptySlot)
                {
                    SlotFor(Entry) = Entry;
                }
            }
        }

        static constexpr std::uint64_t EmptySlot = 0;
        static constexpr std::uint64_t UsedBit = std::uint64_t{1} << 32;  // tells the id 0 from an empty slot

        std::vector<std::uint64_t> Slots = std::vector<std::uint64_t>(64);  // always a power of two of them
    };

    // A frame without its values: what the file keeps of every frame in the match.
    struct FrameSums
    {
        std::uint64_t Serial = 0;  // how many frames were recorded before it
        std::int64_t Tick = 0;
        std::string Checkpoint;
        IdRange Ids;

        // The sums of all entities' ids, and their count. Then for each type: the sums of its ids, their count, and
        // the sums of each field.
        std::vector<Sums> Columns;
    };

    // ---- 5. Packing -------------------------------------------------------------------------------------------------

    // A run of rows that is so short that it stays in the cache while one field after another is taken from it.
    struct Tile
    {
        static constexpr std::size_t MostRows = 64;

        const char* Structs = nullptr;
        const std::int32_t* Ids = nullptr;
        std::size_t Stride = 0;  // the size of one struct
        std::size_t Count = 0;
        std::array<std::uint64_t, MostRows> IdHashes{};

        // Make this the tile of Source that starts at FirstRow, and add its ids to IdSums.
        void MoveTo(const Rows& Source, std::size_t FirstRow, Sums& IdSums)
        {
            Stride = Source.Type->Size;
            Structs = Source.Structs.data() + FirstRow * Stride;
            Ids = Source.Ids.data() + FirstRow;
            Count = std::min<std::size_t>(MostRows, Source.Ids.size() - FirstRow);
            Sums Running = IdSums;  // a local, which can stay in registers
            for (std::size_t Row = 0; Row < Count; ++Row)
            {
                IdHashes[Row] = HashOfId(Ids[Row]);
                Running.Add(IdHashes[Row], Ids[Row]);
            }
            IdSums = Running;
        }
    };

    // Copy the field Source from each row of a tile to Column, and add its values to Total on the way.
    // This is the recorder's hottest loop, so the field's size and kind are constants in it.
    template <std::size_t Size, Kind ValueKind>
    void Gather(const Tile& From, const Field& Source, char* Column, Sums& Total)
    {
        // Locals, because the compiler must assume that a write to Column changes anything else.
        Sums Running = Total;
        const char* FirstValue = From.Structs + Source.Offset;
        const std::int32_t* Ids = From.Ids;
        const std::size_t Stride = From.Stride;
        const std::size_t Count = From.Count;
        const std::uint64_t Mask = Size == 1 ? Source.Mask : ~std::uint64_t{0};
        for (std::size_t Row = 0; Row < Count; ++Row)
        {
            const std::uint64_t Bits = Canonical(LoadBits(FirstValue + Row * Stride, Size) & Mask, ValueKind);
            std::memcpy(Column + Row * Size, &Bits, Size);
            Running.Add(Mix(Bits ^ From.IdHashes[Row]), Ids[Row]);
        }
        Total = Running;
    }

    using GatherFunction = void (*)(const Tile& From, const Field& Source, char* Column, Sums& Total);

    // Return the version of Gather that suits the size and kind of a field that has no Reader.
    inline GatherFunction GatherFor(const Field& Source)
    {
        // Integers and undescribed bytes are taken as they are, so only their size matters: 1, 2, 3, 4 or 8.
        static constexpr std::array<GatherFunction, 4> UpToFourBytes{
            &Gather<1, Kind::UInt8>, &Gather<2, Kind::UInt8>, &Gather<3, Kind::UInt8>, &Gather<4, Kind::UInt8>};
        switch (Source.ItemKind)
        {
        case Kind::Bool:
            return &Gather<1, Kind::Bool>;
        case Kind::Float:
            return &Gather<4, Kind::Float>;
        case Kind::Double:
            return &Gather<8, Kind::Double>;
        default:
            return Source.Size == 8 ? &Gather<8, Kind::UInt8> : UpToFourBytes[Source.Size - 1];
        }
    }

    // Fill and sum the columns of the fields that have no Reader, a tile at a time, and return the sums of the ids.
    // Columns and FieldSums have an item for each field. A null column is that of a field with a Reader.
    inline Sums GatherColumns(const Rows& Source, const std::vector<char*>& Columns, Sums* FieldSums)
    {
        const std::vector<Field>& Fields = Source.Type->Fields;
        Sums IdSums;
        Tile Current;
        for (std::size_t FirstRow = 0; FirstRow < Source.Ids.size(); FirstRow += Tile::MostRows)
        {
            Current.MoveTo(Source, FirstRow, IdSums);
            for (std::size_t Index = 0; Index < Fields.size(); ++Index)
            {
                if (Columns[Index] != nullptr)
                {
                    const Field& Taken = Fields[Index];
                    GatherFor(Taken)(Current, Taken, Columns[Index] + FirstRow * Taken.Size, FieldSums[Index]);
                }
            }
        }
        return IdSums;
    }

    // Write one type's rows to Out as a whole frame stores them: their count, their ids, and a column for each field.
    // Append the sums of the ids, the count and each field's sums to AllSums. Return the address after the rows.
    inline char* PackRows(const Rows& Source, char* Out, std::vector<Sums>& AllSums)
    {
        const std::vector<Field>& Fields = Source.Type->Fields;
        const std::size_t Count = Source.Ids.size();
        const std::size_t IdsColumn = AllSums.size();
        const std::size_t CountColumn = IdsColumn + 1;
        const std::size_t FirstFieldColumn = CountColumn + 1;
        AllSums.resize(FirstFieldColumn + Fields.size());
        Sums* FieldSums = AllSums.data() + FirstFieldColumn;

        const auto StoredCount = static_cast<std::uint32_t>(Count);
        Out = CopyBytes(Out, &StoredCount, sizeof(StoredCount));
        Out = CopyBytes(Out, Source.Ids.data(), Count * sizeof(std::int32_t));

        // What Readers gave is a column already. For the other fields, leave room that GatherColumns fills.
        std::vector<char*> ColumnsToGather(Fields.size());
        for (std::size_t Index = 0; Index < Fields.size(); ++Index)
        {
            if (!Fields[Index].NeedsReader())
            {
                ColumnsToGather[Index] = Out;
                Out += Fields[Index].Size * Count;
                continue;
            }
            const ReaderOutput& Output = Source.ReaderOutputs[Index];
            if (Fields[Index].VariesInSize())
            {
                Out = CopyBytes(Out, Output.RowSizes.data(), Count * sizeof(std::uint32_t));
            }
            Out = CopyBytes(Out, Output.Bytes.data(), Output.Bytes.size());
            FieldSums[Index] = SumReaderOutput(Output, Fields[Index].ItemKind, Source.Ids);
        }
        AllSums[IdsColumn] = GatherColumns(Source, ColumnsToGather, FieldSums);
        AllSums[CountColumn] = Sums::OfCount(Count);
        return Out;
    }

    // Fill Entities with the ids of all the entities in Frame, in place of what it held.
    inline void CollectEntities(const Capture& Frame, IdSet& Entities)
    {
        Entities.Clear();
        const std::vector<std::int32_t>* LastIds = nullptr;
        for (const Rows& TypeRows : Frame.RowsByType)
        {
            // Neighbouring types often have the same entities, and comparing is far cheaper than adding them again.
            if (TypeRows.Type->IsBlob() || (LastIds != nullptr && *LastIds == TypeRows.Ids))
            {
                continue;
            }
            LastIds = &TypeRows.Ids;
            Entities.Add(TypeRows.Ids);
        }
    }

    // Write Frame whole to Out, which has room for its PackedSize, and return its sums under this Serial number.
    // Entities is only working memory, which the caller keeps from frame to frame.
    inline FrameSums PackFrame(const Capture& Frame, std::uint64_t Serial, char* Out, IdSet& Entities)
    {
        CollectEntities(Frame, Entities);
        std::vector<Sums> Columns{Entities.Total, Sums::OfCount(Entities.Count)};
        for (const Rows& TypeRows : Frame.RowsByType)
        {
            Out = PackRows(TypeRows, Out, Columns);
        }
        return {Serial, Frame.Tick, Frame.Checkpoint, Entities.Range, std::move(Columns)};
    }

    // ---- 6. Records -------------------------------------------------------------------------------------------------

    using CrcTables = std::array<std::array<std::uint32_t, 256>, 8>;

    // Return the tables with which Crc32 takes eight bytes in one step. Table N has the effect of each byte when N
    // more bytes follow it.
    inline CrcTables MakeCrcTables()
    {
        constexpr std::uint32_t Polynomial = 0xEDB88320U;
        CrcTables Tables{};
        for (std::uint32_t Byte = 0; Byte < 256; ++Byte)
        {
            std::uint32_t Remainder = Byte;
            for (std::array<std::uint32_t, 256>& Table : Tables)
            {
                for (int Bit = 0; Bit < 8; ++Bit)
                {
                    Remainder = (Remainder & 1) != 0 ? (Remainder >> 1) ^ Polynomial : Remainder >> 1;
                }
                Table[Byte] = Remainder;
            }
        }
        return Tables;
    }

    // Return the CRC-32 of Data, as zlib computes it. To go on from earlier data, pass that data's CRC.
    inline std::uint32_t Crc32(const std::string& Data, std::uint32_t EarlierCrc = 0)
    {
        static const CrcTables Tables = MakeCrcTables();
        std::uint32_t Crc = ~EarlierCrc;
        std::size_t Offset = 0;
        for (; Offset + 8 <= Data.size(); Offset += 8)
        {
            const std::uint64_t Word = LoadBits(&Data[Offset], 8) ^ Crc;
            Crc = 0;
            for (std::size_t Byte = 0; Byte < 8; ++Byte)
            {
                Crc ^= Tables[7 - Byte][(Word >> (8 * Byte)) & 0xFF];
            }
        }
        for (; Offset < Data.size(); ++Offset)
        {
            Crc = (Crc >> 8) ^ Tables[0][(Crc ^ static_cast<std::uint8_t>(Data[Offset])) & 0xFF];
        }
        return ~Crc;
    }

    // Return a record as the file stores it: its four-letter Tag, its size, two CRCs and its Payload.
    // A Tail continues the payload and is too large to copy, so it is counted here but the caller writes it.
    inline std::string MakeRecord(const char* Tag, const std::string& Payload, const std::string& Tail = {})
    {
        std::string Head(Tag);
        PutSize(Head, Payload.size() + Tail.size());
        Put(Head, Crc32(Tail, Crc32(Payload)));
        Put(Head, Crc32(Head));
        return Head + Payload;
    }

    // Return the TYPE record that tells a reader of the file the name, size and fields of Type.
    inline std::string TypeRecord(const Layout& Type)
    {
        std::string Payload;
        PutText(Payload, Type.Name);
        PutSize(Payload, Type.Size);
        for (const Field& Described : Type.Fields)
        {
            PutText(Payload, Described.Name);
            Put(Payload, Described.StoredAs);
            Put(Payload, Described.ItemKind);
            PutSize(Payload, Described.Offset);
            PutSize(Payload, Described.Size);
        }
        return MakeRecord("TYPE", Payload);
    }

    // A mask of changes has one bit for each frame of a block.
    constexpr std::size_t MostFramesInBlock = 64;

    // Append to Out the sums of one Column for each frame of Block at which they changed, and return a mask with
    // a bit for each of those frames. Most members seldom change, so this keeps the file small.
    inline std::uint64_t PutChangedSums(std::string& Out, const std::vector<FrameSums>& Block, std::size_t Column)
    {
        std::uint64_t ChangedFrames = 0;
        Sums Previous;
        for (std::size_t Index = 0; Index < Block.size(); ++Index)
        {
            // A frame from before a type was added lacks that type's columns.
            const std::vector<Sums>& Columns = Block[Index].Columns;
            const Sums Current = Column < Columns.size() ? Columns[Column] : Sums{};
            if (Current != Previous)
            {
                ChangedFrames |= std::uint64_t{1} << Index;
                Put(Out, Current);
                Previous = Current;
            }
        }
        return ChangedFrames;
    }

    // Return the SUMS record for a Block of consecutive frames, of which there are 1 to MostFramesInBlock.
    inline std::string SumsRecord(const std::vector<FrameSums>& Block)
    {
        IdRange Ids;
        std::string Ticks;
        std::string Checkpoints;
        for (const FrameSums& Frame : Block)
        {
            Ids.Include(Frame.Ids);
            Put(Ticks, Frame.Tick);
            Checkpoints += Frame.Checkpoint.c_str();  // only up to a zero byte, since one ends each name
            Checkpoints += '\0';
        }
        const std::size_t ColumnCount = Block.back().Columns.size();
        std::string Masks;
        std::string ChangedSums;
        for (std::size_t Column = 0; Column < ColumnCount; ++Column)
        {
            Put(Masks, PutChangedSums(ChangedSums, Block, Column));
        }
        std::string Head;
        Put(Head, Block.front().Serial);
        PutSize(Head, Block.size());
        PutSize(Head, ColumnCount);
        Put(Head, Ids.Least);
        Put(Head, Ids.Greatest);
        return MakeRecord("SUMS", Head + Ticks + Masks + ChangedSums + Checkpoints);
    }

    // A frame with all its values, packed and perhaps compressed.
    struct WholeFrame
    {
        std::uint64_t Serial = 0;  // the same as that of its sums
        std::int64_t Tick = 0;
        Compression Format = Compression::None;
        std::size_t PackedSize = 0;  // before compression
        std::string Bytes;
    };

    // Return the FRAM record for Frame up to where its Bytes start. The caller writes those after it.
    inline std::string FrameRecordHead(const WholeFrame& Frame)
    {
        std::string Payload;
        Put(Payload, Frame.Serial);
        Put(Payload, Frame.Format);
        PutSize(Payload, Frame.PackedSize);
        return MakeRecord("FRAM", Payload, Frame.Bytes);
    }

    // Return the NOTE record for what the game said about Tick. A long Text is cut.
    inline std::string NoteRecord(std::int64_t Tick, const std::string& Text)
    {
        constexpr std::size_t MostTextBytes = 4096;
        std::string Payload;
        Put(Payload, Tick);
        return MakeRecord("NOTE", Payload + Text.substr(0, MostTextBytes));
    }

    // Why frames are missing from the file. Files store these by their numbers, so their order is fixed.
    enum class LossReason : std::uint8_t
    {
        SlowWorker,
        SumsNotWritten,
        FramesNotWritten,
        OverBudget,
        Interrupted
    };

    // A range of ticks of which the file lacks something.
    struct Loss
    {
        LossReason Reason;
        std::int64_t FirstTick;
        std::int64_t LastTick;
    };

    // Return the LOST record that admits to a gap, so that mbsnap can say why those ticks are missing.
    inline std::string LossRecord(const Loss& Gap)
    {
        std::string Payload;
        Put(Payload, Gap.Reason);
        Put(Payload, Gap.FirstTick);
        Put(Payload, Gap.LastTick);
        return MakeRecord("LOST", Payload);
    }

    // Return the STOP record, which ends each flush and the file. mbsnap knows a cut-off file by its absence.
    inline std::string StopRecord()
    {
        return MakeRecord("STOP", {});
    }

    // ---- 7. The file ------------------------------------------------------------------------------------------------

    // Return the path that the UTF-8 text names, whatever the system's code page.
    inline std::filesystem::path PathFromUtf8(const std::string& Text)
    {
#ifdef __cpp_char8_t
        return std::filesystem::path(std::u8string(Text.begin(), Text.end()));
#else
        return std::filesystem::u8path(Text);
#endif
    }

    // Rename a recording at Path to Name-backup-1.mbrec, or to the next number that is free.
    // Return false if one is still there, in which case it must not be written over.
    inline bool MoveAsideEarlierFile(const std::filesystem::path& Path)
    {
        std::error_code Error;
        if (!std::filesystem::is_regular_file(Path, Error) || std::filesystem::is_empty(Path, Error))
        {
            return true;
        }
        for (int Number = 1;; ++Number)
        {
            std::filesystem::path Backup = Path.parent_path() / Path.stem();
            Backup += "-backup-" + std::to_string(Number);
            Backup += Path.extension();
            if (!std::filesystem::exists(Backup, Error))
            {
                std::filesystem::rename(Path, Backup, Error);
                return !Error;
            }
        }
    }

    // The recording on disk. A write that fails is taken back, so that later ones follow the last whole record.
    class RecordingFile
    {
    public:
        // Create the file and its folders. If that fails, each Write tries again to open it.
        explicit RecordingFile(const std::string& Utf8Path)
            : Path(PathFromUtf8(Utf8Path))
        {
            std::error_code SeenWhenWriting;
            std::filesystem::create_directories(Path.parent_path(), SeenWhenWriting);
            Write({}, {});
        }

        // Append Records and then Tail, and hand them to the system. Return false if they were not written.
        bool Write(const std::string& Records, const std::string& Tail)
        {
            if (!Stream.is_open() && !Reopen())
            {
                return false;
            }
            const std::string Head = GoodSize == 0 ? FileHead() : std::string();
            Stream << Head << Records << Tail;
            if (!Stream.flush().good())
            {
                Reopen();
                return false;
            }
            GoodSize += Head.size() + Records.size() + Tail.size();
            return true;
        }

        // Let go of the file now, since a late task of the worker may keep this object alive.
        void Close()
        {
            Stream.close();
        }

    private:
        // Return the bytes with which every recording starts: a signature, and the version of the format.
        static std::string FileHead()
        {
            constexpr std::uint32_t Version = 1;
            std::string Head = "MBREC\r\n\x1A";
            Put(Head, Version);
            return Head;
        }

        // Open the file at the end of its last good write, and cut off what follows. Return whether it is open.
        bool Reopen()
        {
            bOwnsPath = bOwnsPath || MoveAsideEarlierFile(Path);
            if (!bOwnsPath)
            {
                return false;
            }
            Stream.close();
            if (GoodSize == 0)
            {
                Stream.open(Path, std::ios::binary | std::ios::trunc);
                return Stream.is_open();
            }
            std::error_code Error;
            std::filesystem::resize_file(Path, GoodSize, Error);
            if (!Error)
            {
                Stream.open(Path, std::ios::binary | std::ios::app);
            }
            return Stream.is_open();
        }

        std::filesystem::path Path;
        std::ofstream Stream;
        std::uintmax_t GoodSize = 0;  // the bytes of all the writes that worked
        bool bOwnsPath = false;  // until then, the path may hold an earlier recording
    };

    // Small records that wait for the next write: the game's notes, and losses. While nothing can be written, each
    // sort grows to about MostBytes, and further ones are dropped.
    class Remarks
    {
    public:
        // Keep finished Records, such as a note's, for the next write.
        void AddRecords(const std::string& Records)
        {
            if (FinishedRecords.size() < MostBytes)
            {
                FinishedRecords += Records;
            }
        }

        // Keep a loss for the next write, as a range of its own.
        void AddLoss(const Loss& Gap)
        {
            if (Losses.size() * sizeof(Loss) < MostBytes)
            {
                Losses.push_back(Gap);
            }
        }

        // Keep a loss that directly follows the last one, as one range with it if they have the same reason.
        void ExtendLoss(const Loss& Gap)
        {
            // A tick that runs again starts a new range, or the range would not hold it.
            if (!Losses.empty() && Losses.back().Reason == Gap.Reason && Losses.back().LastTick <= Gap.FirstTick)
            {
                Losses.back().LastTick = Gap.LastTick;
            }
            else
            {
                AddLoss(Gap);
            }
        }

        // Move all of Other's remarks to the end of these.
        void TakeFrom(Remarks& Other)
        {
            AddRecords(Other.FinishedRecords);
            for (const Loss& Gap : Other.Losses)
            {
                AddLoss(Gap);
            }
            Other = {};
        }

        // Return all the remarks as the file stores them, with the losses first.
        std::string AsRecords() const
        {
            std::string Records;
            for (const Loss& Gap : Losses)
            {
                Records += LossRecord(Gap);
            }
            return Records + FinishedRecords;
        }

    private:
        static constexpr std::size_t MostBytes = std::size_t{1} << 20;

        std::string FinishedRecords;
        std::vector<Loss> Losses;
    };

    // Writes records to the file, each after the types and remarks that are still due. Those stay due until a write
    // works, so a disk that was full for a while leaves a file that can be read and that explains its gap.
    class RecordWriter
    {
    public:
        Remarks DueRemarks;
        std::atomic<bool> bHasFailed{false};  // the game's thread reads it, for Flush

        // Start the recording at Path, which is UTF-8.
        explicit RecordWriter(const std::string& Path)
            : File(Path)
        {
        }

        // Have the next write describe each type of Frame that no earlier frame had.
        void DeclareTypesOf(const Capture& Frame)
        {
            for (; DeclaredTypeCount < Frame.RowsByType.size(); ++DeclaredTypeCount)
            {
                DueTypeRecords += TypeRecord(*Frame.RowsByType[DeclaredTypeCount].Type);
            }
        }

        // Write all that is due, then Record, and then the Tail of its payload. Return false if nothing was written.
        bool Write(const std::string& Record, const std::string& Tail = {})
        {
            if (!File.Write(DueTypeRecords + DueRemarks.AsRecords() + Record, Tail))
            {
                bHasFailed = true;
                return false;
            }
            DueTypeRecords.clear();
            DueRemarks = {};
            return true;
        }

        // Say in the file which ticks a failed write has cost. It is tried at once, as so small a record may still fit.
        void AdmitFailedWrite(const Loss& Gap)
        {
            bHasFailed = true;
            DueRemarks.ExtendLoss(Gap);
            Write({});
        }

        // Write all that is due and the final STOP record, and close the file.
        void Close()
        {
            Write(StopRecord());
            File.Close();
        }

    private:
        RecordingFile File;
        std::string DueTypeRecords;
        std::size_t DeclaredTypeCount = 0;
    };

    // ---- 8. Whole frames --------------------------------------------------------------------------------------------

    // Holds the whole frames of the last ticks within the memory budget, and writes them when a flush asks.
    class FrameRing
    {
    public:
        // Hold the frames of InTicksToKeep ticks, and flush them to InWriter. Both references must outlive the ring.
        FrameRing(std::size_t InTicksToKeep, const RecorderOptions& InOptions, RecordWriter& InWriter)
            : TicksToKeep(InTicksToKeep), Options(InOptions), Writer(InWriter)
        {
        }

        // Return room for Size bytes, into which the caller packs the next frame before it calls KeepPacked.
        char* RoomToPack(std::size_t Size)
        {
            Packed.resize(Size);
            return Packed.data();
        }

        // Hold the frame that was just packed, and let go of the oldest ones that no longer fit.
        void KeepPacked(std::uint64_t Serial, std::int64_t Tick)
        {
            if (TicksToKeep == 0)
            {
                return;
            }
            Hold(TakePacked(Serial, Tick));
            RememberWanted({Serial, Tick});
            while (HeldTicks > TicksToKeep)
            {
                ReleaseOldest();
            }
            while (HeldBytes > Options.MemoryBudget)
            {
                LastEvicted = FrameStamp{Held.front().Serial, Held.front().Tick};
                ReleaseOldest();
            }
            if (Held.empty())
            {
                bAFrameDidNotFit = true;
            }
        }

        // Mark the frames before NextSerial for writing, and report those that the memory budget has cost this flush.
        void StartFlush(std::uint64_t NextSerial)
        {
            if (LastEvicted && !WantedTicks.empty() && LastEvicted->Serial >= WantedTicks.front().Serial)
            {
                Writer.DueRemarks.AddLoss({LossReason::OverBudget, WantedTicks.front().Tick, LastEvicted->Tick});
            }
            if (bAFrameDidNotFit)
            {
                Writer.bHasFailed = true;
                bAFrameDidNotFit = false;
            }
            WantedTicks.clear();
            FlushBeforeSerial = NextSerial;
        }

        // Write and forget the oldest frame that a flush has marked. Return false if there is none.
        bool FlushOneFrame()
        {
            if (Held.empty() || Held.front().Serial >= FlushBeforeSerial)
            {
                return false;
            }
            ReleaseOldest();
            return true;
        }

        // Free every frame without writing it.
        void Clear()
        {
            Held.clear();
            HeldTicks = 0;
            HeldBytes = 0;
        }

    private:
        // Names a frame that may no longer be held.
        struct FrameStamp
        {
            std::uint64_t Serial;
            std::int64_t Tick;
        };

        // Return the frame that was just packed, compressed if the game's function can do that.
        WholeFrame TakePacked(std::uint64_t Serial, std::int64_t Tick)
        {
            WholeFrame Frame{Serial, Tick, Compression::None, Packed.size(), {}};
            if (Options.Compress && Options.Compress(Packed, CompressorOutput))
            {
                Frame.Format = Options.Compressed;
                Frame.Bytes = CompressorOutput;  // a copy has no spare capacity
            }
            else
            {
                Frame.Bytes.swap(Packed);
            }
            return Frame;
        }

        // Add Frame as the newest, and count its memory, and its tick if that is new.
        void Hold(WholeFrame Frame)
        {
            if (Held.empty() || Held.back().Tick != Frame.Tick)
            {
                ++HeldTicks;
            }
            HeldBytes += Frame.Bytes.capacity();
            Held.push_back(std::move(Frame));
        }

        // Count the tick of the newest frame among those that the next flush would write if memory were no limit.
        void RememberWanted(FrameStamp Newest)
        {
            if (WantedTicks.empty() || WantedTicks.back().Tick != Newest.Tick)
            {
                WantedTicks.push_back(Newest);
            }
            if (WantedTicks.size() > TicksToKeep)
            {
                WantedTicks.pop_front();
            }
        }

        // Forget the oldest frame, but write it first if a flush has marked it.
        void ReleaseOldest()
        {
            WholeFrame& Oldest = Held.front();
            if (Oldest.Serial < FlushBeforeSerial)
            {
                WriteFrame(Oldest);
            }
            const bool bIsLastOfItsTick = Held.size() == 1 || Held[1].Tick != Oldest.Tick;
            if (bIsLastOfItsTick)
            {
                --HeldTicks;
            }
            HeldBytes -= Oldest.Bytes.capacity();
            if (Packed.empty())
            {
                Packed.swap(Oldest.Bytes);  // used memory spares the next frame its page faults
            }
            Held.pop_front();
        }

        // Write Frame to the file, or else say there that it was lost. One of 2 GiB or more is never written.
        void WriteFrame(const WholeFrame& Frame)
        {
            if (Frame.PackedSize > INT32_MAX || !Writer.Write(FrameRecordHead(Frame), Frame.Bytes))
            {
                Writer.AdmitFailedWrite({LossReason::FramesNotWritten, Frame.Tick, Frame.Tick});
            }
        }

        const std::size_t TicksToKeep;
        const RecorderOptions& Options;
        RecordWriter& Writer;

        std::string Packed;
        std::string CompressorOutput;

        std::deque<WholeFrame> Held;  // the oldest first
        std::size_t HeldTicks = 0;  // a tick with checkpoints has several frames
        std::size_t HeldBytes = 0;
        std::uint64_t FlushBeforeSerial = 0;

        // What the memory budget has cost since the last flush.
        std::deque<FrameStamp> WantedTicks;  // the first frame of each tick that the next flush should write
        std::optional<FrameStamp> LastEvicted;  // the last frame that the budget pushed out
        bool bAFrameDidNotFit = false;  // one frame alone was over the budget
    };

    // ---- 9. The archive ---------------------------------------------------------------------------------------------

    // A killed game loses the block of sums that is not yet written, and the ticks that wait for the worker.
    // Together these are at most the 30 ticks that the manual promises.
    constexpr std::int64_t TicksPerBlock = 24;
    constexpr std::size_t MostWaitingTicks = 5;

    // The worker's side of the recorder. It sums each capture, holds the last ones whole, and writes the file.
    // Only one thread at a time may work here, but any may call HasFailed.
    class Archive
    {
    public:
        // Start the recording at Path, and hold TicksToKeep ticks whole. Options must outlive the archive.
        Archive(const std::string& Path, std::size_t TicksToKeep, const RecorderOptions& Options)
            : Writer(Path), WholeFrames(TicksToKeep, Options, Writer)
        {
        }

        // Sum a finished capture for the file, and hold it whole for a flush.
        void AddFrame(const Capture& Frame)
        {
            if (StartsNewBlock(Frame.Tick))
            {
                WriteBlock();
            }
            Writer.DeclareTypesOf(Frame);
            Block.push_back(PackFrame(Frame, NextSerial, WholeFrames.RoomToPack(Frame.PackedSize), Entities));
            WholeFrames.KeepPacked(NextSerial, Frame.Tick);
            ++NextSerial;
        }

        // Move the notes and losses that the game's thread has Posted to those that the next write includes.
        void TakeRemarks(Remarks& Posted)
        {
            Writer.DueRemarks.TakeFrom(Posted);
        }

        // Write the sums so far, and mark the whole frames that are now held for ContinueFlush to write.
        void StartFlush()
        {
            WholeFrames.StartFlush(NextSerial);
            WriteBlock();
            bIsFlushing = true;
        }

        // Write one frame of a flush, so that new captures need not wait for them all. Return false if none was
        // left, in which case the flush is over.
        bool ContinueFlush()
        {
            if (WholeFrames.FlushOneFrame())
            {
                return true;
            }
            if (bIsFlushing)
            {
                bIsFlushing = false;
                Writer.Write(StopRecord());
            }
            return false;
        }

        // Write the last sums, close the file, and free the frames that were never flushed.
        void Close()
        {
            WriteBlock();
            Writer.Close();
            WholeFrames.Clear();
        }

        // Return whether a write has failed so far, or a flush has lacked a frame that alone was over the budget.
        bool HasFailed() const
        {
            return Writer.bHasFailed;
        }

    private:
        // Return whether the block of sums must be written before a frame of Tick joins it. Blocks end at the same
        // ticks on every peer, so that mbsnap can compare most of them as bytes.
        bool StartsNewBlock(std::int64_t Tick) const
        {
            if (Block.empty())
            {
                return false;
            }
            return Block.size() == MostFramesInBlock || Block.back().Tick / TicksPerBlock != Tick / TicksPerBlock;
        }

        // Write the sums that have gathered, if any, or else say in the file that they were lost. Start a new block.
        void WriteBlock()
        {
            if (!Block.empty() && !Writer.Write(SumsRecord(Block)))
            {
                // After a resync, the ticks of a block need not rise.
                Loss Gap{LossReason::SumsNotWritten, INT64_MAX, INT64_MIN};
                for (const FrameSums& Frame : Block)
                {
                    Gap.FirstTick = std::min<std::int64_t>(Gap.FirstTick, Frame.Tick);
                    Gap.LastTick = std::max<std::int64_t>(Gap.LastTick, Frame.Tick);
                }
                Writer.AdmitFailedWrite(Gap);
            }
            Block.clear();
        }

        RecordWriter Writer;
        FrameRing WholeFrames;
        std::vector<FrameSums> Block;  // the sums that are not yet written
        IdSet Entities;
        std::uint64_t NextSerial = 0;
        bool bIsFlushing = false;
    };

    // ---- 10. Jobs ---------------------------------------------------------------------------------------------------

    // What the game's thread can ask of the worker.
    enum class JobKind : std::uint8_t
    {
        AddFrame,
        Flush
    };

    // One request to the worker. Jobs run in the order in which they were posted.
    struct Job
    {
        JobKind Action;
        std::unique_ptr<Capture> Frame;  // what an AddFrame adds
    };

    // Carries jobs and remarks from the game's thread to the archive, and used captures back. The worker's tasks own
    // it together with the recorder, so a task that runs after the recorder has gone finds it closed, not freed.
    class JobQueue : public std::enable_shared_from_this<JobQueue>
    {
    public:
        // Start the recording at Path, and hold TicksToKeep ticks whole.
        JobQueue(const std::string& Path, std::size_t TicksToKeep, RecorderOptions InOptions)
            : Options(std::move(InOptions)), Store(Path, TicksToKeep, Options)
        {
        }

        // Return a capture to fill with a frame of Tick. It may be a used one, which still holds its rows.
        // Return null if the worker is too far behind, and then have the file say that the frame was dropped.
        std::unique_ptr<Capture> CaptureFor(std::int64_t Tick)
        {
            const std::lock_guard<std::mutex> Guard(QueueLock);
            if (!HasRoomFor(Tick))
            {
                const Loss Dropped{LossReason::SlowWorker, Tick, Tick};
                if (bDroppedLastFrame)
                {
                    PostedRemarks.ExtendLoss(Dropped);
                }
                else
                {
                    PostedRemarks.AddLoss(Dropped);
                }
                bDroppedLastFrame = true;
                return nullptr;
            }
            bDroppedLastFrame = false;
            if (SpareCaptures.empty())
            {
                return std::make_unique<Capture>();
            }
            std::unique_ptr<Capture> Spare = std::move(SpareCaptures.back());
            SpareCaptures.pop_back();
            return Spare;
        }

        // Have a small finished Record, such as a note's, go out with a later write. This wakes no worker.
        void PostRecord(const std::string& Record)
        {
            const std::lock_guard<std::mutex> Guard(QueueLock);
            PostedRemarks.AddRecords(Record);
        }

        // Have a later write say that the game's thread has lost these ticks. This wakes no worker.
        void PostLoss(const Loss& Gap)
        {
            const std::lock_guard<std::mutex> Guard(QueueLock);
            PostedRemarks.AddLoss(Gap);
        }

        // Put NewJob at the end of the queue, where it waits for Schedule, Drain or Close. A flush straight after
        // another would find nothing to write, and is left out.
        void Post(Job NewJob)
        {
            const std::lock_guard<std::mutex> Guard(QueueLock);
            const bool bEndsWithFlush = !Waiting.empty() && Waiting.back().Action == JobKind::Flush;
            if (NewJob.Action != JobKind::Flush || !bEndsWithFlush)
            {
                Waiting.push_back(std::move(NewJob));
            }
        }

        // See that the waiting jobs get done: by a task for the game's worker, or here and now if it has none.
        void Schedule()
        {
            {
                const std::lock_guard<std::mutex> Guard(QueueLock);
                if (bIsScheduled)
                {
                    return;
                }
                bIsScheduled = true;
            }
            if (!Options.Worker)
            {
                Drain();
                return;
            }
            Options.Worker([Self = shared_from_this()]
            {
                Self->Drain();
            });
        }

        // Do every waiting job, and finish any flush, on the calling thread. After Close, this does nothing.
        void Drain()
        {
            const std::lock_guard<std::mutex> Guard(WorkLock);
            if (!bIsClosed)
            {
                RunUntilIdle();
            }
        }

        // Do all the remaining work on the calling thread, and close the file.
        void Close()
        {
            const std::lock_guard<std::mutex> Guard(WorkLock);
            RunUntilIdle();
            bIsClosed = true;
            Store.Close();
        }

        // Return whether anything could not be written so far. It does not wait for the worker.
        bool HasFailed() const
        {
            return Store.HasFailed();
        }

    private:
        // Return whether a frame of Tick may join those that wait, which are limited in ticks and in bytes.
        // The caller holds QueueLock.
        bool HasRoomFor(std::int64_t Tick) const
        {
            std::size_t EarlierTicks = 0;
            std::size_t WaitingBytes = 0;
            std::int64_t FollowingTick = Tick;
            for (auto Queued = Waiting.rbegin(); Queued != Waiting.rend(); ++Queued)
            {
                if (Queued->Action != JobKind::AddFrame)
                {
                    continue;
                }
                if (Queued->Frame->Tick != FollowingTick)
                {
                    FollowingTick = Queued->Frame->Tick;
                    ++EarlierTicks;
                }
                WaitingBytes += sizeof(Capture) + Queued->Frame->PackedSize;
            }
            return EarlierTicks < MostWaitingTicks && WaitingBytes <= Options.MemoryBudget / 4;
        }

        // Run jobs until none is left. A flush goes on only while no job waits, so that it makes no frame late.
        // The caller holds WorkLock.
        void RunUntilIdle()
        {
            while (true)
            {
                if (std::optional<Job> Next = TakeNextJob())
                {
                    Run(std::move(*Next));
                }
                else if (!Store.ContinueFlush() && TryToGoIdle())
                {
                    return;
                }
            }
        }

        // Hand the posted remarks to the archive, and remove and return the oldest job, or nothing if none waits.
        std::optional<Job> TakeNextJob()
        {
            const std::lock_guard<std::mutex> Guard(QueueLock);
            Store.TakeRemarks(PostedRemarks);
            if (Waiting.empty())
            {
                return std::nullopt;
            }
            Job Oldest = std::move(Waiting.front());
            Waiting.pop_front();
            return Oldest;
        }

        // Have the archive do one job. QueueLock is free meanwhile, so the game's thread goes on.
        void Run(Job Next)
        {
            switch (Next.Action)
            {
            case JobKind::AddFrame:
                Store.AddFrame(*Next.Frame);
                Recycle(std::move(Next.Frame));
                break;
            case JobKind::Flush:
                Store.StartFlush();
                break;
            }
        }

        // Keep a Used capture for a later frame, which then allocates nothing. Free it if enough are kept.
        void Recycle(std::unique_ptr<Capture> Used)
        {
            constexpr std::size_t MostSpares = 2;
            const std::lock_guard<std::mutex> Guard(QueueLock);
            if (SpareCaptures.size() < MostSpares)
            {
                SpareCaptures.push_back(std::move(Used));
            }
        }

        // Return true if no job waits, and then let the next Schedule start a new task. Both happen under one lock,
        // or a job that came in between would be left with no task to run it.
        bool TryToGoIdle()
        {
            const std::lock_guard<std::mutex> Guard(QueueLock);
            if (!Waiting.empty())
            {
                return false;
            }
            bIsScheduled = false;
            return true;
        }

        const RecorderOptions Options;

        // Held by whichever thread works in the archive. It is taken before QueueLock.
        std::mutex WorkLock;
        Archive Store;
        bool bIsClosed = false;

        // Guards all below. It is never held during work, so the game's thread does not wait for the disk.
        std::mutex QueueLock;
        std::deque<Job> Waiting;
        std::vector<std::unique_ptr<Capture>> SpareCaptures;
        Remarks PostedRemarks;
        bool bIsScheduled = false;  // a task that will drain the queue is on its way, or running
        bool bDroppedLastFrame = false;
    };
}

namespace Mbsnap
{
    // ---- 11. The interface's own functions --------------------------------------------------------------------------

    // Append the bytes of Count items to Out, as they lie in memory.
    template <typename T>
    void Append(std::string& Out, const T* Items, std::size_t Count)
    {
        static_assert(std::is_trivially_copyable_v<T>);
        Out.append(reinterpret_cast<const char*>(Items), Count * sizeof(T));
    }

    // Describe a member that is a single field of any form. Every other way to describe such a member ends here.
    inline Member::Member(
        std::string Name, Detail::Form StoredAs, Kind ItemKind, std::size_t Offset, std::size_t Size, Reader Read)
    {
        Fields.push_back({std::move(Name), StoredAs, ItemKind, Offset, Size, Detail::AllBits, std::move(Read)});
    }

    // Describe a number or a bool, which is recorded straight from the struct's bytes at Offset.
    inline Member::Member(std::string Name, Kind ValueKind, std::size_t Offset)
        : Member(std::move(Name), Detail::Form::Value, ValueKind, Offset, Detail::SizeOf(ValueKind), nullptr)
    {
    }

    // Describe a nested struct at Offset by flattening it: the member X of Location becomes the field Location.X.
    inline Member::Member(const std::string& Name, const std::vector<Member>& Members, std::size_t Offset)
    {
        for (const Member& Inner : Members)
        {
            for (Detail::Field Nested : Inner.Fields)
            {
                Nested.Name = Name + "." + Nested.Name;
                Nested.Offset += Offset;
                Fields.push_back(std::move(Nested));
            }
        }
    }

    // Return a bool member that owns only the bits in Mask of the byte at Offset.
    inline Member Member::Bit(std::string Name, std::size_t Offset, std::uint8_t Mask)
    {
        Member Flag(std::move(Name), Kind::Bool, Offset);
        Flag.Fields.front().Mask = Mask;
        return Flag;
    }

    // Return a member that refers to an entity, and is recorded as the id that IdOf gives for its address.
    inline Member Member::Handle(
        std::string Name, std::size_t Offset, std::size_t Size, std::function<std::int32_t(const void*)> IdOf)
    {
        Reader ReadId = [IdAt = std::move(IdOf)](const void* Address, std::string& Out)
        {
            Detail::Put(Out, IdAt(Address));
        };
        return {std::move(Name), Detail::Form::Handle, Kind::Int32, Offset, Size, std::move(ReadId)};
    }

    // Return a member that is a container of Size bytes, and is recorded as the items that Read appends.
    inline Member Member::List(std::string Name, Kind ItemKind, std::size_t Offset, std::size_t Size, Reader Read)
    {
        return {std::move(Name), Detail::Form::List, ItemKind, Offset, Size, std::move(Read)};
    }

    // Return a member of Size bytes that is recorded as the UTF-8 text that Read appends.
    inline Member Member::Text(std::string Name, std::size_t Offset, std::size_t Size, Reader Read)
    {
        return {std::move(Name), Detail::Form::Text, Kind::UInt8, Offset, Size, std::move(Read)};
    }

    // Start the recording at Path. The file and the frames of the last TicksToKeep ticks belong to the job queue.
    inline FlightRecorder::FlightRecorder(const std::string& Path, std::size_t TicksToKeep, RecorderOptions Options)
        : Jobs(std::make_shared<Detail::JobQueue>(Path, TicksToKeep, std::move(Options)))
    {
    }

    // End an open frame and finish the file on this thread, because the game's worker may have gone by now.
    inline FlightRecorder::~FlightRecorder()
    {
        if (std::unique_ptr<Detail::Capture> Frame = TakeOpenFrame())
        {
            Jobs->Post({Detail::JobKind::AddFrame, std::move(Frame)});
        }
        Jobs->Close();
    }

    // Lay out a struct of Size bytes from its Members and the bytes between them, and return what stands for it in Add.
    inline FlightRecorder::Type FlightRecorder::AddType(
        const std::string& Name, std::size_t Size, const std::vector<Member>& Members)
    {
        Detail::Layout NewType{Name, Size, {}, {}};
        bool bLeftOneOut = false;
        for (const Member& Described : Members)
        {
            for (const Detail::Field& NewField : Described.Fields)
            {
                if (!NewType.TryAdd(NewField))
                {
                    bLeftOneOut = true;
                }
            }
        }
        if (bLeftOneOut)
        {
            Note(LatestTick, "a member of " + Name + " lies outside it or has no reader, and was left out");
        }
        NewType.AddUndescribedFields();
        return AddLayout(std::move(NewType));
    }

    // Describe a tag as a struct of no bytes, so that only the ids of its entities are recorded, and return its type.
    inline FlightRecorder::Type FlightRecorder::AddTag(const std::string& Name)
    {
        return AddType(Name, 0, {});
    }

    // End any open frame, and open that of Tick and Checkpoint. If the worker is too far behind, none is opened, and
    // so each Add does nothing until the next Begin.
    inline void FlightRecorder::Begin(std::int64_t Tick, const std::string& Checkpoint)
    {
        End();
        LatestTick = Tick;
        ExceptionsAtBegin = std::uncaught_exceptions();
        OpenFrame = Jobs->CaptureFor(Tick);
        if (OpenFrame)
        {
            OpenFrame->Restart(Tick, Checkpoint);
        }
    }

    // Copy Count ids, and as many structs of the type Which from Column, into the open frame.
    inline void FlightRecorder::Add(Type Which, const std::int32_t* Ids, const void* Column, std::size_t Count)
    {
        if (Detail::Rows* TypeRows = RowsToFill(Which, Column, Count))
        {
            bIsHalfAdded = true;  // and so it stays, if a Reader throws
            TypeRows->Add(Ids, static_cast<const char*>(Column), Count);
            bIsHalfAdded = false;
        }
    }

    // Copy Count ids into the open frame, all with the one struct at Value. It is read once, and then repeated.
    inline void FlightRecorder::AddShared(Type Which, const std::int32_t* Ids, const void* Value, std::size_t Count)
    {
        if (Detail::Rows* TypeRows = RowsToFill(Which, Value, Count))
        {
            bIsHalfAdded = true;  // and so it stays, if a Reader throws
            TypeRows->Add(Ids, static_cast<const char*>(Value), 1);
            TypeRows->RepeatLastRow(Ids + 1, Count - 1);
            bIsHalfAdded = false;
        }
    }

    // Copy the Size bytes at Data into the open frame, as the only row of a type that has the blob's Name.
    inline void FlightRecorder::AddBlob(const std::string& Name, const void* Data, std::size_t Size)
    {
        const Detail::BlobView Blob{static_cast<const char*>(Data), Size};
        const std::int32_t Id = 0;
        Add(BlobType(Name), &Id, &Blob, 1);
    }

    // Hand the open frame to the worker, unless there is none or an exception has left it incomplete.
    inline void FlightRecorder::End()
    {
        if (std::unique_ptr<Detail::Capture> Frame = TakeOpenFrame())
        {
            Jobs->Post({Detail::JobKind::AddFrame, std::move(Frame)});
            Jobs->Schedule();
        }
    }

    // Record the game's Text about Tick. It reaches the file with a later write of sums or frames.
    inline void FlightRecorder::Note(std::int64_t Tick, const std::string& Text)
    {
        Jobs->PostRecord(Detail::NoteRecord(Tick, Text));
    }

    // End any open frame, and ask for the held frames to be written. Return false if any write has failed so far.
    inline bool FlightRecorder::Flush()
    {
        End();
        Jobs->Post({Detail::JobKind::Flush, nullptr});
        Jobs->Schedule();
        return !Jobs->HasFailed();
    }

    // Return once every ended frame is summed and every flush is written. What the worker has not begun is done here.
    inline void FlightRecorder::Wait()
    {
        Jobs->Drain();
    }

    // Keep a finished layout for the rest of the match, and return the Type that stands for it.
    inline FlightRecorder::Type FlightRecorder::AddLayout(Detail::Layout NewType)
    {
        Layouts.push_back(std::make_shared<const Detail::Layout>(std::move(NewType)));
        return Type{Layouts.size() - 1};
    }

    // Return the type under which the blob with this Name is recorded. The first call for a name adds it.
    inline FlightRecorder::Type FlightRecorder::BlobType(const std::string& Name)
    {
        for (std::size_t Index = 0; Index < Layouts.size(); ++Index)
        {
            if (Layouts[Index]->IsBlob() && Layouts[Index]->Name == Name)
            {
                return Type{Index};
            }
        }
        return AddLayout(Detail::BlobLayout(Name));
    }

    // Return the open frame's rows of the type Which, to which Count Values are about to be added. Return null if
    // the call must be ignored: there is no sound frame, nothing to add, no such type, or nothing for Readers to read.
    inline Detail::Rows* FlightRecorder::RowsToFill(Type Which, const void* Values, std::size_t Count)
    {
        const auto Index = static_cast<std::size_t>(Which);
        if (!OpenFrame || bIsHalfAdded || Count == 0 || Index >= Layouts.size())
        {
            return nullptr;
        }
        if (Values == nullptr && !Layouts[Index]->FieldsWithReaders.empty())
        {
            return nullptr;
        }
        OpenFrame->CoverTypes(Layouts);
        return &OpenFrame->RowsByType[Index];
    }

    // Close the open frame and return it, or null if there is none. A frame that an exception has left incomplete
    // would read as a desync, so that one is reported as lost, and null is returned too.
    inline std::unique_ptr<Detail::Capture> FlightRecorder::TakeOpenFrame()
    {
        if (!OpenFrame)
        {
            return nullptr;
        }
        std::unique_ptr<Detail::Capture> Frame = std::move(OpenFrame);
        const bool bWasInterrupted = bIsHalfAdded || std::uncaught_exceptions() > ExceptionsAtBegin;
        bIsHalfAdded = false;
        if (bWasInterrupted)
        {
            Jobs->PostLoss({Detail::LossReason::Interrupted, Frame->Tick, Frame->Tick});
            return nullptr;
        }
        Frame->Finish(Layouts);
        return Frame;
    }
}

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
//     Recorder.Checksum(Tick);                   // a number to send to the other peers
//     Recorder.Check(Tick, TheirSum);            // the first mismatch flushes
//     Recorder.Flush();                          // or flush when the game notices a desync itself
//
// This is the only file to copy. It needs C++17 and a little-endian machine, and neither exceptions nor RTTI.
// The interface comes first, and is all that a game needs to read. docs/capturing.md is the manual.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bitset>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <deque>
#include <exception>
#include <filesystem>
#include <fstream>
#include <functional>
#include <iterator>
#include <limits>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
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
        enum class MomentKind : std::uint8_t;
        struct Field;
        struct Layout;
        struct Prelude;
        struct Capture;
        class DropWatch;
        class JobQueue;
        class ValueTrap;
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

    // Where the recorder has found that the state is not what it should be.
    struct Mismatch
    {
        std::int64_t Tick = 0;
        std::string Checkpoint;  // empty at the end of a tick

        // What differs, as in "Vitals.Health", or "Vitals" for a type, tag or blob that only one side has. It is
        // empty if only one side has the entity, and after Check, since one number cannot name a member.
        std::string Member;

        std::optional<std::int32_t> Id;  // the entity, if the sums single one out
    };

    // How a FlightRecorder uses threads and memory, and what it looks for. The defaults need no thread and no library.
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

        // Hear of a difference that Check, Expect, BeginUnchanged or Rewind has found. It runs on the game's thread,
        // never within a frame, and at the latest in Wait or the destructor. It may call the recorder.
        std::function<void(const Mismatch& At)> OnMismatch{};

        // The path of a recording that this run must repeat, in UTF-8. Each frame is compared with that file's sums,
        // and the first difference calls OnMismatch and flushes.
        std::string Expect{};

        // The value to watch in a debugger for one tick, as the tick, the id and the member: "249:37:Vitals.Health".
        std::string Trap{};

        // Get the address of the Trap's value when the tick before is added, again if it moves, and null when the
        // tick's end is added. If this is empty, MbsnapTrap gets them.
        std::function<void(const void* Address, std::size_t Size)> OnTrap{};

        // Keep the bytes that no member describes in whole frames too. Padding can hold stale memory, so by default
        // the file has only their sums.
        bool KeepUndescribed = false;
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

        // Describe a container of structs, whose ItemSize bytes each Read appends as they lie in memory. Of these,
        // the numbers, bools and nested structs in Members are recorded, each with sums of its own. The worker picks
        // them out, so this costs the game's thread one copy.
        static Member ListOfStructs(const std::string& Name, std::size_t ItemSize, const std::vector<Member>& Members,
            std::size_t Offset, std::size_t Size, const Reader& Read);

        // Describe a string, a name, or anything else that holds an address, as the UTF-8 text that Read appends.
        // Size is that of the member itself.
        static Member Text(std::string Name, std::size_t Offset, std::size_t Size, Reader Read);

        // Leave out the Size bytes at Offset, such as a pointer. Neither their values nor their sums are recorded.
        static Member Skip(std::size_t Offset, std::size_t Size);

        // Do the same, with a Name for those who read the list of members.
        static Member Skip(std::string Name, std::size_t Offset, std::size_t Size);

    private:
        friend class FlightRecorder;

        Member(
            std::string Name, Detail::Form StoredAs, Kind ItemKind, std::size_t Offset, std::size_t Size, Reader Read);

        std::vector<Detail::Field> Fields;  // this member alone, or all that a nested struct holds
    };

    // The names under which to add MassBattle's task records, with MyTaskID as the id, and their tracked agents, with
    // UniqueID. These rows are no entities: mbsnap shows them as TaskRecords, as a dump has them. Each agent needs the
    // int32 member TaskOfAgent, which holds its task's id.
    inline constexpr const char* TaskType = "/Tasks.TaskRecords";
    inline constexpr const char* TrackedAgentType = "/Tasks.TrackedAgents";
    inline constexpr const char* TaskOfAgent = "_TaskID";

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
        // since peers' types and members are paired by name. Bytes that no member describes are summed too.
        // A member that lies outside the struct or lacks its Reader is left out, and a note in the file says so.
        Type AddType(const std::string& Name, std::size_t Size, const std::vector<Member>& Members);

        // Describe a type without data, which an entity either has or lacks. Give Add a null Column for it.
        Type AddTag(const std::string& Name);

        // Declare state that may differ between peers: a type, as in "Looks", or a member, as in "Vitals.Flash".
        // It is still recorded, but no comparison counts it. Call it before or after AddType.
        void SetLocal(const std::string& Name);

        // Declare only these Bits of an integer member local. Its other bits are still compared.
        void SetLocal(const std::string& Name, std::uint64_t Bits);

        // Open the frame for the end of Tick, or for the named Checkpoint within it. A frame that is open is ended.
        void Begin(std::int64_t Tick, const std::string& Checkpoint = {});

        // Open a checkpoint that must equal the frame before it, such as one after rendering. OnMismatch hears of
        // each that does not, and the first one flushes.
        void BeginUnchanged(std::int64_t Tick, const std::string& Checkpoint);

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

        // Return one number for all the described state at the end of Tick that is not local, to send to other peers.
        // Return nothing if the worker has not got that far, or the frame was dropped or is long past.
        std::optional<std::uint64_t> Checksum(std::int64_t Tick) const;

        // Compare another peer's Checksum of Tick with ours, now or as soon as ours is ready. The first mismatch
        // calls OnMismatch and flushes. Later ones do nothing until a Resync.
        void Check(std::int64_t Tick, std::uint64_t TheirSum);

        // Say that the state was replaced by the server's, as of Tick. A frame that is open is ended, and
        // all checksums so far are forgotten, both ours and those that wait for ours.
        void Resync(std::int64_t Tick);

        // Say that our own snapshot of the end of Tick was restored. A frame that is open is ended. The frames that
        // follow must equal their earlier pass, and OnMismatch hears of the first that does not.
        void Rewind(std::int64_t Tick);

        // Record something about this peer, such as its build or its CPU. A later Value for a Name replaces it.
        void Fact(const std::string& Name, const std::string& Value);

        // Record a Player's command in the Tick in which it is executed.
        void Input(std::int64_t Tick, std::int32_t Player, const std::string& Command);

        // Record any other event. mbsnap shows the notes near a desync. Notes, facts and inputs are cut to 4,096 bytes.
        void Note(std::int64_t Tick, const std::string& Text);

        // End an open frame, write the frames that are held, and forget them. With a worker, this returns before
        // they are written. Return false if anything could not be written so far.
        bool Flush();

        // Do here and now all that the worker has not yet done, and call OnMismatch for what that has found.
        // Within a frame, OnMismatch waits for its end.
        void Wait();

        // Return whether something could not be written, or a comparison, the Trap or a SetLocal could not do its job.
        // The recording says why. Ask when the run is over, after Wait: a replay has also failed so far while it is
        // in ticks that its Expect file has not yet begun or has lost, but that ends with the next frame compared.
        bool HasFailed() const;

    private:
        Type AddLayout(Detail::Layout NewType);
        Type BlobType(const std::string& Name);
        void OpenMoment(std::int64_t Tick, const std::string& Checkpoint, Detail::MomentKind Opened);
        void AddRows(Type Which, const std::int32_t* Ids, const void* Values, std::size_t Count, bool bIsShared);
        std::unique_ptr<Detail::Capture> TakeOpenFrame();
        void CloseMoment();
        void DeliverMismatches();

        std::shared_ptr<Detail::JobQueue> Jobs;
        std::unique_ptr<Detail::ValueTrap> Trap;
        std::unique_ptr<Detail::DropWatch> Drops;
        std::unique_ptr<Detail::Prelude> SinceLastFrame;
        std::function<void(const Mismatch&)> OnMismatch;
        bool bKeepsUndescribed;
        std::vector<std::shared_ptr<const Detail::Layout>> Layouts;  // a Type is an index here
        std::optional<Detail::MomentKind> OpenKind;  // set from Begin to End, even if the frame is dropped
        std::unique_ptr<Detail::Capture> OpenFrame;  // null outside a frame, and during one that is dropped
        std::uint64_t NextSerial = 0;  // how many frames have gone to the worker
        std::int64_t LatestTick = 0;
        int ExceptionsAtBegin = 0;  // how many were in flight when the frame was opened
        bool bIsHalfAdded = false;  // true during an Add, and after one that an exception has ended
        bool bIsDelivering = false;  // true while OnMismatch runs
    };
}

// The function in which to set a breakpoint for RecorderOptions::Trap. Watch the Size bytes at Address, until it is
// called with null.
extern "C" inline void MbsnapTrap(const void* Address, std::size_t Size);

// =====================================================================================================================
// The implementation
//
// A frame passes through these parts, each of which uses only those before it. docs/recording-format.md describes
// the bytes that they write.
//
//    1. Bytes           numbers and text as the file stores them, and small tools
//    2. Layouts         a described struct, as a flat list of fields
//    3. Names           types and members as mbsnap shows them, and as the game may spell them
//    4. Captures        what the game's thread copies between Begin and End
//    5. Sums            the checksums of one member over all entities
//    6. Columns         which sums are which, what is local, and the one checksum of them all
//    7. Packing         from a capture to columns and their sums, in one pass
//    8. Records         one function for each kind of record in the file
//    9. The mailbox     notes, losses, failures and mismatches, on their way to the file and the game
//   10. The file        writing records, and admitting to those that were lost
//   11. Whole frames    the last ticks, held in memory until a flush
//   12. Local names     from the names that SetLocal was given to columns
//   13. Comparing       the first member and entity in which two frames' sums differ
//   14. Checksums       ours and other peers', for Checksum and Check
//   15. One machine     frames that must equal our own earlier ones, for BeginUnchanged and Rewind
//   16. Reading         the sums of another recording, a block at a time
//   17. The replay      each frame against that recording, for Expect
//   18. The archive     all that the worker does with a frame or a flush
//   19. Jobs            the queue between the game's thread and the worker
//   20. Dropped frames  the comparisons that a slow worker has cost
//   21. The trap        the address of one value, for a debugger
//   22. The interface's own functions
// =====================================================================================================================

namespace Mbsnap::Detail
{
    // ---- 1. Bytes ---------------------------------------------------------------------------------------------------

    // Append the bytes of a number, a bool or an enum to Out.
    template <typename T>
    void Put(std::string& Out, T Value)
    {
        Append(Out, &Value);
    }

    // Return the bytes of some numbers or enums, one after another.
    template <typename... Types>
    std::string BytesOf(Types... Values)
    {
        std::string Bytes;
        (Put(Bytes, Values), ...);
        return Bytes;
    }

    // Return a size or a count in the 32 bits that the file has for each.
    inline std::uint32_t Size32(std::size_t Size)
    {
        return static_cast<std::uint32_t>(Size);
    }

    // Return the bytes of Text, after those of its size.
    inline std::string SizedText(const std::string& Text)
    {
        return BytesOf(Size32(Text.size())) + Text;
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

    // Takes numbers and text from the front of some bytes that cannot be trusted. Past their end, it gives zeros.
    class ByteReader
    {
    public:
        // Read Bytes, which must outlive this object.
        explicit ByteReader(std::string_view Bytes)
            : Rest(Bytes)
        {
        }

        // Take and return the next Size bytes, or none if fewer are left.
        std::string_view TakeBytes(std::uint64_t Size)
        {
            if (Size > Rest.size())
            {
                bRanOut = true;
                Rest = {};
                return {};
            }
            const std::string_view Taken = Rest.substr(0, static_cast<std::size_t>(Size));
            Rest.remove_prefix(Taken.size());
            return Taken;
        }

        // Take and return a number.
        template <typename T>
        T Take()
        {
            const std::string_view Bytes = TakeBytes(sizeof(T));
            return Bytes.empty() ? T{} : static_cast<T>(LoadBits(Bytes.data(), Bytes.size()));
        }

        // Take and return text that follows its size.
        std::string_view TakeText()
        {
            return TakeBytes(Take<std::uint32_t>());
        }

        // Take and return text that a zero byte ends.
        std::string_view TakeUpToZero()
        {
            const std::string_view Text = TakeBytes(Rest.find('\0'));
            TakeBytes(1);
            return Text;
        }

        // Return whether any bytes are left.
        bool HasMore() const
        {
            return !Rest.empty();
        }

        // Return whether more was asked for than there was.
        bool RanOut() const
        {
            return bRanOut;
        }

    private:
        std::string_view Rest;
        bool bRanOut = false;
    };

    // Calls a function when its scope is left, even by an exception from the game's code.
    template <typename Function>
    class AtExit
    {
    public:
        // Keep InAction until the scope is left.
        explicit AtExit(Function InAction)
            : Action(std::move(InAction))
        {
        }

        // Call the function.
        ~AtExit()
        {
            Action();
        }

        AtExit(const AtExit&) = delete;
        AtExit& operator=(const AtExit&) = delete;

    private:
        Function Action;
    };

    // The least and the greatest of some numbers. It starts empty.
    template <typename T>
    struct Range
    {
        T Least = (std::numeric_limits<T>::max)();  // in parentheses, since windows.h has a macro of this name
        T Greatest = std::numeric_limits<T>::lowest();

        // Widen this range to hold Number.
        void Add(T Number)
        {
            Include({Number, Number});
        }

        // Widen this range to hold Other, which may be empty.
        void Include(Range Other)
        {
            Least = std::min<T>(Least, Other.Least);
            Greatest = std::max<T>(Greatest, Other.Greatest);
        }

        // Return whether Number lies in this range.
        bool Holds(T Number) const
        {
            return Least <= Number && Number <= Greatest;
        }

        // Return whether this range holds no number.
        bool IsEmpty() const
        {
            return Least > Greatest;
        }
    };

    using TickRange = Range<std::int64_t>;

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
        Blob,
        OnlySummed,  // undescribed bytes that whole frames leave out
        Skipped  // bytes of which nothing is recorded, so no file has this form
    };

    constexpr std::uint8_t AllBits = 0xFF;

    // Where the values of a field of a Member::ListOfStructs come from. Its first field counts the items, and holds
    // what the Reader gave. Each of the fields that follow is one member of those items.
    struct ItemPart
    {
        std::uint32_t ItemSize = 0;  // or 0 for a field of any other member
        std::optional<std::size_t> Offset{};  // within an item, or nothing for the count
        std::uint8_t Mask = AllBits;  // the bits that a bool owns there
    };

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
        ItemPart InItems{};

        // Return whether a Reader gives what is recorded of this field, in place of the struct's own bytes.
        bool NeedsReader() const
        {
            return StoredAs != Form::Value && StoredAs != Form::Skipped && IsDescribed();
        }

        // Return whether the game's thread calls this field's Reader. A list of structs has one call for all fields.
        bool RunsReader() const
        {
            return NeedsReader() && !InItems.Offset;
        }

        // Return whether the game has described this field, so that it is no padding.
        bool IsDescribed() const
        {
            return StoredAs != Form::Undescribed && StoredAs != Form::OnlySummed;
        }

        // Return whether this field is a single integer, of which some bits may be local.
        bool IsInteger() const
        {
            return StoredAs == Form::Value && ItemKind >= Kind::Int8 && ItemKind <= Kind::UInt64;
        }

        // Return a number for this field's data type. Two peers' fields can be compared only if it is the same.
        std::uint64_t DataType() const
        {
            return static_cast<std::uint64_t>(StoredAs) << 8 | static_cast<std::uint64_t>(ItemKind);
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
        std::vector<Field> SkippedFields{};

        // Return whether AddBlob made this type, whose one row is then no entity.
        bool IsBlob() const
        {
            return !Fields.empty() && Fields[0].StoredAs == Form::Blob;
        }

        // Return whether this type's rows belong to entities, unlike those of blobs, tasks and tracked agents.
        bool IsOfEntities() const
        {
            return !IsBlob() && Name != TaskType && Name != TrackedAgentType;
        }

        // Add a field. Return false, and leave it out, if it lies outside the struct or lacks the Reader it needs.
        bool TryAdd(const Field& NewField)
        {
            const bool bLiesInside = NewField.Offset <= Size && NewField.Size <= Size - NewField.Offset;
            if (!bLiesInside || (NewField.NeedsReader() && !NewField.Read))
            {
                return false;
            }
            if (NewField.RunsReader())
            {
                FieldsWithReaders.push_back(Fields.size());
            }
            (NewField.StoredAs == Form::Skipped ? SkippedFields : Fields).push_back(NewField);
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
            for (const Field& Skipped : SkippedFields)
            {
                std::fill_n(Uncovered.data() + Skipped.Offset, Skipped.Size, std::uint8_t{0});
            }
            return Uncovered;
        }

        // Add fields for all that the game did not describe, since forgotten state can desync too. Each ends at
        // a 4-byte boundary, so that padding hides no member beside it: bytes 5 to 11 become 5 to 7, and 8 to 11.
        // StoredAs says whether whole frames hold them.
        void AddUndescribedFields(Form StoredAs)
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
                    const std::string FieldName = "_undescribed_" + std::to_string(Offset);  // as mbsnap shows it
                    Fields.push_back({FieldName, StoredAs, Kind::UInt8, Offset, 1, Mask, nullptr});
                }
            }
        }
    };

    using LayoutList = std::vector<std::shared_ptr<const Layout>>;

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

    // ---- 3. Names ---------------------------------------------------------------------------------------------------

    // Return Text with its ASCII letters in lower case. mbsnap pairs names whatever their case.
    inline std::string LowerCase(std::string Text)
    {
        for (char& Letter : Text)
        {
            if (Letter >= 'A' && Letter <= 'Z')
            {
                Letter = static_cast<char>(Letter - 'A' + 'a');
            }
        }
        return Text;
    }

    // Return the name by which mbsnap usually shows a type: Health for /Script/Game.Health, and A_B for A.B.
    inline std::string ShortName(const std::string& FullName)
    {
        std::string Name = FullName;
        const bool bIsPath = !Name.empty() && Name.front() == '/';
        if (bIsPath)
        {
            Name.erase(0, Name.rfind('.') + 1);
            Name.erase(Name.find_last_not_of("'\"") + 1);
        }
        std::replace(Name.begin(), Name.end(), '.', '_');
        return Name.empty() ? "Unnamed" : Name;
    }

    // Return the name by which mbsnap shows a type whose short name is taken: Game_Health for /Script/Game.Health.
    inline std::string LongName(const std::string& FullName)
    {
        const std::string Prefix = "/Script/";
        const std::size_t Start = FullName.compare(0, Prefix.size(), Prefix) == 0 ? Prefix.size() : 0;
        std::string Name;
        bool bIsInWord = false;
        for (const char Letter : FullName.substr(Start))
        {
            const bool bIsLetter = (Letter >= 'a' && Letter <= 'z') || (Letter >= 'A' && Letter <= 'Z');
            const bool bIsPartOfWord = bIsLetter || (Letter >= '0' && Letter <= '9') || Letter == '_' ||
                                       static_cast<unsigned char>(Letter) >= 0x80;
            if (bIsPartOfWord || bIsInWord)
            {
                Name += bIsPartOfWord ? Letter : '_';
            }
            bIsInWord = bIsPartOfWord;
        }
        Name.erase(Name.find_last_not_of('_') + 1);
        Name.erase(0, Name.find_first_not_of('_'));
        return Name.empty() ? "Unnamed" : Name;
    }

    // Return the name by which mbsnap shows Type in a recording that has these Layouts.
    inline std::string ShownName(const Layout& Type, const LayoutList& Layouts)
    {
        std::string Short = ShortName(Type.Name);
        for (const std::shared_ptr<const Layout>& Other : Layouts)
        {
            const bool bIsAnotherType = LowerCase(Other->Name) != LowerCase(Type.Name);
            if (bIsAnotherType && LowerCase(ShortName(Other->Name)) == LowerCase(Short))
            {
                return LongName(Type.Name);
            }
        }
        return Short;
    }

    // Return whether the dotted Name is Outer or lies within it, as Pose.X does in Pose. Case does not matter.
    inline bool LiesWithin(const std::string& Name, const std::string& Outer)
    {
        return LowerCase(Name + ".").compare(0, Outer.size() + 1, LowerCase(Outer + ".")) == 0;
    }

    // What a name such as Vitals or Vitals.Pose stands for in one type.
    struct Selection
    {
        bool bIsWholeType = false;
        std::vector<std::size_t> Fields;  // by index. A nested struct has several, and an unknown member none

        // Return whether the name stands for anything.
        bool IsFound() const
        {
            return bIsWholeType || !Fields.empty();
        }
    };

    // Return what the game's Name stands for in Type, or nothing if it does not start with any name of that type.
    inline std::optional<Selection> Select(const Layout& Type, const std::string& Name)
    {
        for (const std::string& TypeName : {Type.Name, ShortName(Type.Name), LongName(Type.Name)})
        {
            if (!LiesWithin(Name, TypeName))
            {
                continue;
            }
            Selection Selected{Name.size() == TypeName.size(), {}};
            for (std::size_t Index = 0; Index < Type.Fields.size(); ++Index)
            {
                if (LiesWithin(TypeName + "." + Type.Fields[Index].Name, Name))
                {
                    Selected.Fields.push_back(Index);
                }
            }
            return Selected;
        }
        return std::nullopt;
    }

    // ---- 4. Captures ------------------------------------------------------------------------------------------------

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
            const std::uint32_t StructSize = Source.InItems.ItemSize;
            const std::uint32_t NumberSize = Size32(SizeOf(Source.ItemKind));  // a power of two
            for (std::size_t Row = 0; Row < Count; ++Row)
            {
                const std::size_t Start = Bytes.size();
                Source.Read(Structs + Row * Stride + Source.Offset, Bytes);
                const std::uint32_t RowSize = Size32(Bytes.size() - Start);
                const std::uint32_t Excess = StructSize != 0 ? RowSize % StructSize : RowSize & (NumberSize - 1);
                if (Excess != 0)
                {
                    Bytes.resize(Bytes.size() - Excess);
                }
                RowSizes.push_back(RowSize - Excess);
            }
        }

        // Return how many bytes the field Source of a list of structs has in all rows, if this holds those structs.
        std::size_t SizeOfPart(const Field& Source) const
        {
            const std::size_t Values = Source.InItems.Offset ? Bytes.size() / Source.InItems.ItemSize : RowSizes.size();
            return Values * SizeOf(Source.ItemKind);
        }
    };

    // The ids that one call of Add has given, as a part of an IdPool.
    struct IdRun
    {
        std::size_t Start = 0;
        std::size_t Count = 0;
    };

    // The ids of one frame. Games add one type after another for the same entities, and the game's thread can compare
    // those ids with the last ones much faster than it can copy them to cold memory again.
    struct IdPool
    {
        std::vector<std::int32_t> Ids;

        // Return where the pool has these Count NewIds, after adding them unless it ends with them already.
        IdRun Keep(const std::int32_t* NewIds, std::size_t Count)
        {
            const std::int32_t* PoolEnd = Ids.data() + Ids.size();
            if (Count > Ids.size() || !std::equal(NewIds, NewIds + Count, PoolEnd - Count))
            {
                Ids.insert(Ids.end(), NewIds, NewIds + Count);
            }
            return {Ids.size() - Count, Count};
        }
    };

    // One type's part of a frame, with a row for each entity that has the type. The structs are copied as they are,
    // which is the least that the game's thread can do. Only Readers must run at once, while their pointers are good.
    struct Rows
    {
        std::shared_ptr<const Layout> Type;
        std::vector<IdRun> IdRuns;
        std::size_t RowCount = 0;
        std::string Structs;
        std::vector<ReaderOutput> ReaderOutputs;  // one for each field, and empty where that has no Reader
        std::vector<std::int32_t> Ids;  // one for each row, once the worker has spelled out the IdRuns

        // Add a row for each id in Run, with as many structs from Column, or all with the first one if bIsShared.
        void Add(IdRun Run, const char* Column, bool bIsShared)
        {
            IdRuns.push_back(Run);
            RowCount += Run.Count;
            AddValues(Column, bIsShared ? 1 : Run.Count);
            if (bIsShared)
            {
                RepeatLastValues(Run.Count - 1);
            }
        }

        // Return the address of the struct in this Row.
        const char* StructAt(std::size_t Row) const
        {
            return Structs.data() + Row * Type->Size;
        }

        // Add the values of Count rows from as many structs. A null Column stands for structs full of zeros.
        void AddValues(const char* Column, std::size_t Count)
        {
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

        // Add the values of the last row Count more times, without running any Reader again.
        void RepeatLastValues(std::size_t Count)
        {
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
            IdRuns.clear();
            RowCount = 0;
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
            std::size_t LastRead = 0;  // the last field whose Reader ran
            for (std::size_t Index = 0; Index < Type->Fields.size(); ++Index)
            {
                const Field& Source = Type->Fields[Index];
                if (Source.VariesInSize())
                {
                    RowSize += sizeof(std::uint32_t);
                }
                else if (!Source.NeedsReader() && Source.StoredAs != Form::OnlySummed)
                {
                    RowSize += Source.Size;
                }
                LastRead = Source.RunsReader() ? Index : LastRead;
                ReadBytes += Source.InItems.ItemSize != 0 ? ReaderOutputs[LastRead].SizeOfPart(Source)
                                                          : ReaderOutputs[Index].Bytes.size();
            }
            return sizeof(std::uint32_t) + RowSize * RowCount + ReadBytes;
        }
    };

    // How the game has opened a frame.
    enum class MomentKind : std::uint8_t
    {
        TickEnd,  // Begin without a name
        Checkpoint,  // Begin with a name
        Unchanged  // BeginUnchanged
    };

    // The mask of local bits that stands for a whole member or type.
    constexpr std::uint64_t EveryBit = ~std::uint64_t{0};

    // One call of SetLocal.
    struct LocalRequest
    {
        std::string Name;
        std::uint64_t Bits = EveryBit;
    };

    // What has happened between two frames. It goes to the worker with the second, and so keeps its place.
    struct Prelude
    {
        std::vector<LocalRequest> LocalRequests;
        std::optional<std::int64_t> LostTick;  // that of the last frame that was dropped
        std::optional<std::int64_t> RewoundTo;
        bool bHasResync = false;
    };

    // A frame as the game's thread has copied it. Captures are used again, so that copying allocates nothing.
    struct Capture
    {
        std::uint64_t Serial = 0;  // how many frames were recorded before it
        std::int64_t Tick = 0;
        std::string Checkpoint;  // empty at the end of a tick
        bool bIsUnchanged = false;  // BeginUnchanged has opened it
        Prelude Before;
        IdPool AllIds;
        std::vector<Rows> RowsByType;
        std::size_t PackedSize = 0;  // known once the capture is finished, as is the next
        std::size_t StructsSize = 0;  // which includes the bytes that a whole frame leaves out

        // Empty this capture, and make it that of the given moment.
        void Restart(std::int64_t InTick, const std::string& InCheckpoint, bool bInIsUnchanged)
        {
            Tick = InTick;
            Checkpoint = InCheckpoint;
            bIsUnchanged = bInIsUnchanged;
            AllIds.Ids.clear();
            for (Rows& TypeRows : RowsByType)
            {
                TypeRows.Clear();
            }
        }

        // Give each of the recorder's Layouts its empty Rows, if it has none yet. Types can be added at any time.
        void CoverTypes(const LayoutList& Layouts)
        {
            while (RowsByType.size() < Layouts.size())
            {
                const std::shared_ptr<const Layout>& Type = Layouts[RowsByType.size()];
                RowsByType.push_back({Type, {}, 0, {}, std::vector<ReaderOutput>(Type->Fields.size()), {}});
            }
        }

        // Make this capture ready for the worker: cover all of the recorder's Layouts, and work out its sizes.
        void Finish(const LayoutList& Layouts)
        {
            CoverTypes(Layouts);
            PackedSize = 0;
            StructsSize = 0;
            for (const Rows& TypeRows : RowsByType)
            {
                PackedSize += TypeRows.PackedSize();
                StructsSize += TypeRows.RowCount * TypeRows.Type->Size;
            }
        }

        // Give each type's rows their own list of ids. The worker does this before it packs the frame.
        void SpellOutIds()
        {
            for (Rows& TypeRows : RowsByType)
            {
                TypeRows.Ids.clear();
                for (const IdRun Run : TypeRows.IdRuns)
                {
                    const std::int32_t* First = AllIds.Ids.data() + Run.Start;
                    TypeRows.Ids.insert(TypeRows.Ids.end(), First, First + Run.Count);
                }
            }
        }
    };

    // ---- 5. Sums ----------------------------------------------------------------------------------------------------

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

        // Return both sums as one number.
        std::uint64_t Joined() const
        {
            return std::uint64_t{ById} << 32 | Plain;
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
                // With a constant size, each of the usual cases compiles to one load.
                const std::uint64_t Bits = Size == 8   ? LoadBits(Next, 8)
                                           : Size == 4 ? LoadBits(Next, 4)
                                           : Size == 1 ? LoadBits(Next, 1)
                                                       : LoadBits(Next, Size);
                Hash = Mix(Hash ^ Canonical(Bits, ItemKind));
                Next += Size;
            }
            Total.Add(Hash, Ids[Row]);
        }
        return Total;
    }

    // Return the sums of the integer field Source over all TypeRows, as if its LocalBits were zero.
    inline Sums SumWithoutBits(const Rows& TypeRows, const Field& Source, std::uint64_t LocalBits)
    {
        Sums Total;
        for (std::size_t Row = 0; Row < TypeRows.Ids.size(); ++Row)
        {
            const char* Address = TypeRows.StructAt(Row) + Source.Offset;
            const std::int32_t Id = TypeRows.Ids[Row];
            Total.Add(Mix((LoadBits(Address, Source.Size) & ~LocalBits) ^ HashOfId(Id)), Id);
        }
        return Total;
    }

    // The least and the greatest of some ids. mbsnap looks only between them for the entity that two sums name.
    using IdRange = Range<std::int32_t>;

    // Sums and counts a frame's entities, each once however many types it has. It is a hash table of its own,
    // because std::unordered_set would allocate for every entity in every frame.
    class IdSet
    {
    public:
        Sums Total;
        std::size_t Count = 0;
        IdRange Bounds;

        // Forget every id, but keep the memory for the next frame.
        void Clear()
        {
            std::fill(Slots.begin(), Slots.end(), EmptySlot);
            Total = {};
            Count = 0;
            Bounds = {};
        }

        // Take each of these Ids into Total, Count and Bounds, unless it is already there.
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
                Bounds.Add(Id);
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
        bool bIsUnchanged = false;
        IdRange Ids;
        std::vector<Sums> Columns;  // a ColumnTable says what each is

        // Return the sums in one Column. They are zero if the frame is from before that column was added.
        Sums At(std::size_t Column) const
        {
            return Column < Columns.size() ? Columns[Column] : Sums{};
        }

        // Return how many ids are summed in IdsColumn. The next column holds that count.
        std::uint32_t CountOf(std::size_t IdsColumn) const
        {
            return At(IdsColumn + 1).Plain;
        }
    };

    // ---- 6. Columns -------------------------------------------------------------------------------------------------

    // Gives names keys that are the same on every peer, whatever their order and case, and finds them again by those.
    class NameIndex
    {
    public:
        // Add the next name, and return its key. A name that repeats gets another key each time.
        std::uint64_t Add(const std::string& Name)
        {
            std::uint64_t Hash = Name.size();
            for (const char Letter : LowerCase(Name))
            {
                Hash = Mix(Hash + 0x100 + static_cast<unsigned char>(Letter));
            }
            const std::uint64_t Key = Mix(Hash + TimesSeen[Hash]++);
            Positions.emplace(Key, Count++);
            return Key;
        }

        // Return how many names were added before the one with this Key, or nothing if none has it.
        std::optional<std::size_t> Find(std::uint64_t Key) const
        {
            const auto Found = Positions.find(Key);
            return Found == Positions.end() ? std::nullopt : std::optional<std::size_t>(Found->second);
        }

    private:
        std::map<std::uint64_t, std::size_t> Positions;
        std::map<std::uint64_t, std::uint64_t> TimesSeen;
        std::size_t Count = 0;
    };

    // Return those of these local Bits that the field Source has, or EveryBit if that is all of them.
    // Only an integer can have some local bits, so any other field gives 0 for less than EveryBit.
    inline std::uint64_t BitsWithin(const Field& Source, std::uint64_t Bits)
    {
        if (!Source.IsInteger())
        {
            return Bits == EveryBit ? EveryBit : 0;
        }
        const std::uint64_t ItsBits = EveryBit >> (64 - 8 * SizeOf(Source.ItemKind));
        return (Bits & ItsBits) == ItsBits ? EveryBit : Bits & ItsBits;
    }

    // Where the sums of one field are, and which of its bits are local.
    struct FieldColumns
    {
        const Field* Source = nullptr;
        std::uint64_t Key = 0;
        std::size_t Column = 0;  // the sums of all its bits
        std::uint64_t LocalBits = 0;
        std::size_t MaskedColumn = 0;  // the sums of the other bits, if only some are local
        std::uint64_t MaskedSince = 0;  // the serial of the first frame that has those

        // Return whether comparisons count any of this field: it is described, and not wholly local.
        bool IsCompared() const
        {
            return Source->IsDescribed() && LocalBits != EveryBit;
        }

        // Return whether some of its bits are local and some are not.
        bool IsMasked() const
        {
            return LocalBits != 0 && LocalBits != EveryBit;
        }
    };

    // Where the sums of one type are, and whether it is local as a whole.
    struct TypeColumns
    {
        const Layout* Type = nullptr;
        std::uint64_t Key = 0;
        std::size_t IdsColumn = 0;  // the count of the ids follows it, and then a column for each field
        bool bIsLocal = false;
        std::vector<FieldColumns> Fields;
        NameIndex FieldNames;

        // Return the field that has the key of another peer's field, or null.
        const FieldColumns* Find(std::uint64_t FieldKey) const
        {
            const std::optional<std::size_t> Index = FieldNames.Find(FieldKey);
            return Index ? &Fields[*Index] : nullptr;
        }
    };

    // Says that some state is local, by its indexes in a ColumnTable. A LOCL record stores one.
    struct LocalMark
    {
        static constexpr std::uint32_t WholeType = 0xFFFFFFFFU;

        std::uint64_t Serial = 0;  // of the first frame for which it holds
        std::uint32_t TypeIndex = 0;
        std::uint32_t FieldIndex = WholeType;
        std::uint64_t Bits = EveryBit;
    };

    // Says what each column of a recording's sums is: of the one that is being written, or of an Expect file.
    // The first two are the sums of all entities' ids and their count. The rest are allotted as they are needed.
    struct ColumnTable
    {
        static constexpr std::size_t EntitiesColumn = 0;

        LayoutList Layouts;
        std::vector<TypeColumns> Types;  // one for each of the Layouts
        NameIndex TypeNames;
        std::size_t ColumnCount = 2;

        // Add a type, and allot the columns of its ids, their count and its fields.
        void AddType(const std::shared_ptr<const Layout>& Type)
        {
            const std::uint64_t Key = TypeNames.Add((Type->IsBlob() ? "blob " : "type ") + Type->Name);
            TypeColumns Added{Type.get(), Key, ColumnCount, false, {}, {}};
            ColumnCount += 2;
            for (const Field& Source : Type->Fields)
            {
                Added.Fields.push_back({&Source, Added.FieldNames.Add(Source.Name), ColumnCount++, 0, 0, 0});
            }
            Layouts.push_back(Type);
            Types.push_back(std::move(Added));
        }

        // Make local what Mark names, which must be in this table. For some bits of a field, allot one more column.
        void AddLocal(const LocalMark& Mark)
        {
            TypeColumns& Type = Types[Mark.TypeIndex];
            if (Mark.FieldIndex == LocalMark::WholeType)
            {
                Type.bIsLocal = true;
                return;
            }
            FieldColumns& Marked = Type.Fields[Mark.FieldIndex];
            Marked.LocalBits = Mark.Bits;
            if (Mark.Bits != EveryBit)
            {
                Marked.MaskedColumn = ColumnCount++;
                Marked.MaskedSince = Mark.Serial;
            }
        }

        // Return the type that has the key of another peer's type, or null.
        const TypeColumns* Find(std::uint64_t TypeKey) const
        {
            const std::optional<std::size_t> Index = TypeNames.Find(TypeKey);
            return Index ? &Types[*Index] : nullptr;
        }

        // Return the name of one Type, or of its field Source if that is not null, as in Vitals.Health.
        std::string NameOf(const TypeColumns& Type, const FieldColumns* Source) const
        {
            const std::string TypeName = ShownName(*Type.Type, Layouts);
            return Source == nullptr || Type.Type->IsBlob() ? TypeName : TypeName + "." + Source->Source->Name;
        }
    };

    // Return one number for all that is compared of a Frame, whose columns Table explains. Each column adds a hash
    // of its name and its sums, so their order does not matter. A type without entities adds nothing.
    inline std::uint64_t ChecksumOf(const FrameSums& Frame, const ColumnTable& Table)
    {
        std::uint64_t Total = 0;
        const auto AddColumn = [&](std::uint64_t Key, std::size_t Column)
        {
            Total += Mix(Mix(Mix(Key) ^ Frame.At(Column).Joined()));
        };
        for (const TypeColumns& Type : Table.Types)
        {
            const bool bHasEntities = Frame.CountOf(Type.IdsColumn) != 0;
            if (Type.bIsLocal || !bHasEntities)
            {
                continue;
            }
            AddColumn(Type.Key, Type.IdsColumn);
            for (const FieldColumns& Summed : Type.Fields)
            {
                if (Summed.IsCompared())
                {
                    const std::uint64_t Key = Mix(Mix(Type.Key) ^ Summed.Key) ^ Summed.Source->DataType();
                    AddColumn(Key, Summed.IsMasked() ? Summed.MaskedColumn : Summed.Column);
                }
            }
        }
        return Total;
    }

    // ---- 7. Packing -------------------------------------------------------------------------------------------------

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
            Structs = Source.StructAt(FirstRow);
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
    // Columns and FieldSums have an item for each field. A null column is that of a field that is not to be filled.
    inline Sums GatherColumns(const Rows& Source, const std::vector<char*>& Columns, Sums* FieldSums)
    {
        const std::vector<Field>& Fields = Source.Type->Fields;
        Sums IdSums;
        Tile Current;
        std::array<char, Tile::MostRows * 4> Discarded{};  // takes the bytes that are only summed
        for (std::size_t FirstRow = 0; FirstRow < Source.Ids.size(); FirstRow += Tile::MostRows)
        {
            Current.MoveTo(Source, FirstRow, IdSums);
            for (std::size_t Index = 0; Index < Fields.size(); ++Index)
            {
                const Field& Taken = Fields[Index];
                if (Taken.StoredAs == Form::OnlySummed)
                {
                    GatherFor(Taken)(Current, Taken, Discarded.data(), FieldSums[Index]);
                }
                else if (Columns[Index] != nullptr)
                {
                    GatherFor(Taken)(Current, Taken, Columns[Index] + FirstRow * Taken.Size, FieldSums[Index]);
                }
            }
        }
        return IdSums;
    }

    // Copy Count values of Size bytes to Out, of which the first is at First and the others follow Stride bytes apart.
    template <std::size_t Size>
    void CopyStrided(char* Out, const char* First, std::size_t Stride, std::size_t Count)
    {
        for (std::size_t Index = 0; Index < Count; ++Index)
        {
            std::memcpy(Out + Index * Size, First + Index * Stride, Size);
        }
    }

    // Fill Part with the field Source of a list of structs, as if a Reader of its own had given it. Items has what
    // the list's one Reader gave.
    inline void PickFromItems(const ReaderOutput& Items, const Field& Source, ReaderOutput& Part)
    {
        const std::uint32_t ItemSize = Source.InItems.ItemSize;
        const std::uint32_t ValueSize = Size32(SizeOf(Source.ItemKind));
        Part.Bytes.resize(Items.SizeOfPart(Source));
        Part.RowSizes.assign(Items.RowSizes.size(), ValueSize);
        for (std::size_t Row = 0; Row < Items.RowSizes.size(); ++Row)
        {
            const std::uint32_t Count = Items.RowSizes[Row] / ItemSize;
            if (Source.InItems.Offset)
            {
                Part.RowSizes[Row] *= Count;
            }
            else
            {
                CopyBytes(&Part.Bytes[Row * sizeof(Count)], &Count, sizeof(Count));
            }
        }
        if (!Source.InItems.Offset || Items.Bytes.empty())
        {
            return;
        }
        const auto Copy = ValueSize == 8   ? &CopyStrided<8>
                          : ValueSize == 4 ? &CopyStrided<4>
                          : ValueSize == 2 ? &CopyStrided<2>
                                           : &CopyStrided<1>;
        Copy(Part.Bytes.data(), &Items.Bytes[*Source.InItems.Offset], ItemSize, Items.Bytes.size() / ItemSize);
        if (Source.ItemKind == Kind::Bool)
        {
            for (char& Flag : Part.Bytes)
            {
                Flag = (static_cast<std::uint8_t>(Flag) & Source.InItems.Mask) != 0 ? '\1' : '\0';
            }
        }
    }

    // Write one type's rows to Out as a whole frame stores them: their count, their ids, and a column for each field.
    // Fill TypeSums with the sums of the ids, the count and each field's sums. Return the address after the rows.
    inline char* PackRows(const Rows& Source, char* Out, Sums* TypeSums)
    {
        const std::vector<Field>& Fields = Source.Type->Fields;
        const std::size_t Count = Source.Ids.size();
        Sums* FieldSums = TypeSums + 2;

        const auto StoredCount = static_cast<std::uint32_t>(Count);
        Out = CopyBytes(Out, &StoredCount, sizeof(StoredCount));
        Out = CopyBytes(Out, Source.Ids.data(), Count * sizeof(std::int32_t));

        // What Readers gave is a column already. For the other fields, leave room that GatherColumns fills.
        std::vector<char*> ColumnsToGather(Fields.size());
        std::size_t LastRead = 0;  // the last field whose Reader ran
        ReaderOutput Picked;
        for (std::size_t Index = 0; Index < Fields.size(); ++Index)
        {
            if (Fields[Index].StoredAs == Form::OnlySummed)
            {
                continue;
            }
            if (!Fields[Index].NeedsReader())
            {
                ColumnsToGather[Index] = Out;
                Out += Fields[Index].Size * Count;
                continue;
            }
            LastRead = Fields[Index].RunsReader() ? Index : LastRead;
            const bool bIsInItems = Fields[Index].InItems.ItemSize != 0;
            if (bIsInItems)
            {
                PickFromItems(Source.ReaderOutputs[LastRead], Fields[Index], Picked);
            }
            const ReaderOutput& Output = bIsInItems ? Picked : Source.ReaderOutputs[Index];
            if (Fields[Index].VariesInSize())
            {
                Out = CopyBytes(Out, Output.RowSizes.data(), Count * sizeof(std::uint32_t));
            }
            Out = CopyBytes(Out, Output.Bytes.data(), Output.Bytes.size());
            FieldSums[Index] = SumReaderOutput(Output, Fields[Index].ItemKind, Source.Ids);
        }
        TypeSums[0] = GatherColumns(Source, ColumnsToGather, FieldSums);
        TypeSums[1] = Sums::OfCount(Count);
        return Out;
    }

    // Fill Entities with the ids of all the entities in Frame, in place of what it held. The ids of the types that
    // Table calls local only widen its bounds.
    inline void CollectEntities(const Capture& Frame, const ColumnTable& Table, IdSet& Entities)
    {
        Entities.Clear();
        const std::vector<std::int32_t>* LastIds = nullptr;
        for (std::size_t Index = 0; Index < Frame.RowsByType.size(); ++Index)
        {
            const Rows& TypeRows = Frame.RowsByType[Index];
            // Neighbouring types often have the same entities, and comparing is far cheaper than adding them again.
            if (!TypeRows.Type->IsOfEntities() || (LastIds != nullptr && *LastIds == TypeRows.Ids))
            {
                continue;
            }
            if (Table.Types[Index].bIsLocal)
            {
                for (const std::int32_t Id : TypeRows.Ids)
                {
                    Entities.Bounds.Add(Id);
                }
                continue;
            }
            LastIds = &TypeRows.Ids;
            Entities.Add(TypeRows.Ids);
        }
    }

    // Return the Bounds of Frame's entity ids, widened to hold the ids of its tasks and tracked agents, so that sums
    // can name those too. A type is left out if its ids lie so far away that no entity could be named any more.
    inline IdRange WithIdsOfTasks(IdRange Bounds, const Capture& Frame)
    {
        constexpr std::int64_t WidestSpan = 1 << 19;  // half of what mbsnap allows for a block of both peers' frames
        for (const Rows& TypeRows : Frame.RowsByType)
        {
            if (TypeRows.Type->IsOfEntities() || TypeRows.Type->IsBlob())
            {
                continue;
            }
            IdRange Widened = Bounds;
            for (const std::int32_t Id : TypeRows.Ids)
            {
                Widened.Add(Id);
            }
            if (std::int64_t{Widened.Greatest} - Widened.Least <= WidestSpan)
            {
                Bounds = Widened;
            }
        }
        return Bounds;
    }

    // Write Frame whole to Out, which has room for its PackedSize, and return its sums in the columns of Table.
    // Entities is only working memory, which the caller keeps from frame to frame.
    inline FrameSums PackFrame(const Capture& Frame, const ColumnTable& Table, char* Out, IdSet& Entities)
    {
        CollectEntities(Frame, Table, Entities);
        std::vector<Sums> Columns(Table.ColumnCount);
        Columns[ColumnTable::EntitiesColumn] = Entities.Total;
        Columns[ColumnTable::EntitiesColumn + 1] = Sums::OfCount(Entities.Count);
        for (std::size_t Index = 0; Index < Frame.RowsByType.size(); ++Index)
        {
            const Rows& TypeRows = Frame.RowsByType[Index];
            Out = PackRows(TypeRows, Out, &Columns[Table.Types[Index].IdsColumn]);
            for (const FieldColumns& Summed : Table.Types[Index].Fields)
            {
                if (Summed.IsMasked())
                {
                    Columns[Summed.MaskedColumn] = SumWithoutBits(TypeRows, *Summed.Source, Summed.LocalBits);
                }
            }
        }
        const IdRange Ids = WithIdsOfTasks(Entities.Bounds, Frame);
        return {Frame.Serial, Frame.Tick, Frame.Checkpoint, Frame.bIsUnchanged, Ids, std::move(Columns)};
    }

    // ---- 8. Records -------------------------------------------------------------------------------------------------

    // Every recording starts with this signature, and then the version of its format.
    constexpr std::string_view Signature = "MBREC\r\n\x1A";
    constexpr std::uint32_t FormatVersion = 2;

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
    inline std::uint32_t Crc32(std::string_view Data, std::uint32_t EarlierCrc = 0)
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
        const std::string Head = Tag + BytesOf(Size32(Payload.size() + Tail.size()), Crc32(Tail, Crc32(Payload)));
        return Head + BytesOf(Crc32(Head)) + Payload;
    }

    // Return the TYPE record that tells a reader of the file the name, size and fields of Type.
    inline std::string TypeRecord(const Layout& Type)
    {
        std::string Payload = SizedText(Type.Name) + BytesOf(Size32(Type.Size));
        for (const Field& Part : Type.Fields)
        {
            Payload += SizedText(Part.IsDescribed() ? Part.Name : std::string());
            Payload += BytesOf(Part.StoredAs, Part.ItemKind, Size32(Part.Offset), Size32(Part.Size));
        }
        return MakeRecord("TYPE", Payload);
    }

    // Return the LOCL record that tells a reader of the file what Mark makes local.
    inline std::string LocalRecord(const LocalMark& Mark)
    {
        return MakeRecord("LOCL", BytesOf(Mark.Serial, Mark.TypeIndex, Mark.FieldIndex, Mark.Bits));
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
            const Sums Current = Block[Index].At(Column);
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
        std::uint64_t UnchangedFrames = 0;
        for (std::size_t Index = 0; Index < Block.size(); ++Index)
        {
            const FrameSums& Frame = Block[Index];
            if (Frame.bIsUnchanged)
            {
                UnchangedFrames |= std::uint64_t{1} << Index;
            }
            Ids.Include(Frame.Ids);
            Put(Ticks, Frame.Tick);
            Checkpoints += Frame.Checkpoint;
            Checkpoints += '\0';
        }
        const std::size_t ColumnCount = Block.back().Columns.size();
        std::string Masks;
        std::string ChangedSums;
        for (std::size_t Column = 0; Column < ColumnCount; ++Column)
        {
            Put(Masks, PutChangedSums(ChangedSums, Block, Column));
        }
        const std::string Head = BytesOf(
            Block.front().Serial, Size32(Block.size()), Size32(ColumnCount), Ids.Least, Ids.Greatest, UnchangedFrames);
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
        return MakeRecord("FRAM", BytesOf(Frame.Serial, Frame.Format, Size32(Frame.PackedSize)), Frame.Bytes);
    }

    // The game's notes, facts and inputs are cut to this size.
    constexpr std::size_t MostTextBytes = 4096;

    // Return a record of Text about Tick. Its Tag is NOTE for what the game said, or FAIL for why the recorder failed.
    inline std::string TextRecord(const char* Tag, std::int64_t Tick, const std::string& Text)
    {
        return MakeRecord(Tag, BytesOf(Tick) + Text.substr(0, MostTextBytes));
    }

    // Return the FACT record that gives this peer's Value for Name.
    inline std::string FactRecord(const std::string& Name, const std::string& Value)
    {
        return MakeRecord("FACT", SizedText(Name.substr(0, MostTextBytes)) + SizedText(Value.substr(0, MostTextBytes)));
    }

    // Return the INPT record of a Player's Command in Tick, which ran before the frame with NextSerial was ended.
    inline std::string InputRecord(
        std::uint64_t NextSerial, std::int64_t Tick, std::int32_t Player, const std::string& Command)
    {
        return MakeRecord("INPT", BytesOf(NextSerial, Tick, Player) + Command.substr(0, MostTextBytes));
    }

    // Return a record that the state became that of Tick before the frame with NextSerial. Its Tag is SYNC or RWND.
    inline std::string JumpRecord(const char* Tag, std::uint64_t NextSerial, std::int64_t Tick)
    {
        return MakeRecord(Tag, BytesOf(NextSerial, Tick));
    }

    // Which comparison has found a mismatch. Files store these by their numbers, so their order is fixed.
    enum class FoundBy : std::uint8_t
    {
        Check,
        Expect,
        Unchanged,
        Rewind
    };

    // Return the MISM record for the mismatch At, which this Finder has found.
    inline std::string MismatchRecord(FoundBy Finder, const Mismatch& At)
    {
        const std::string Numbers = BytesOf(Finder, At.Tick, At.Id.has_value(), At.Id.value_or(0));
        return MakeRecord("MISM", Numbers + SizedText(At.Checkpoint) + SizedText(At.Member));
    }

    // Why frames are missing from the file. Files store these by their numbers, so their order is fixed.
    enum class LossReason : std::uint8_t
    {
        SlowWorker,
        SumsNotWritten,
        FramesNotWritten,
        OverBudget,
        Interrupted,
        RemarksDropped  // notes, facts or inputs, but no frames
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
        return MakeRecord("LOST", BytesOf(Gap.Reason, Gap.FirstTick, Gap.LastTick));
    }

    // Return the STOP record, which ends each flush and the file. mbsnap knows a cut-off file by its absence.
    inline std::string StopRecord()
    {
        return MakeRecord("STOP", {});
    }

    // ---- 9. The mailbox ---------------------------------------------------------------------------------------------

    // Small records that wait for the next write, such as the game's notes, and losses. While nothing can be written,
    // each sort grows to about MostBytes, and further ones are dropped.
    class Remarks
    {
    public:
        // Keep finished Records about these Ticks for the next write, or else remember that they were dropped.
        void AddRecords(TickRange Ticks, const std::string& Records)
        {
            if (FinishedRecords.size() >= MostBytes)
            {
                DroppedTicks.Include(Ticks);
                return;
            }
            FinishedRecords += Records;
            KeptTicks.Include(Ticks);
        }

        // Keep Records for the next write, however many wait already.
        void AddVitalRecords(const std::string& Records)
        {
            VitalRecords += Records;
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
            AddRecords(Other.KeptTicks, Other.FinishedRecords);
            AddVitalRecords(Other.VitalRecords);
            DroppedTicks.Include(Other.DroppedTicks);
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
            if (!DroppedTicks.IsEmpty())
            {
                Records += LossRecord({LossReason::RemarksDropped, DroppedTicks.Least, DroppedTicks.Greatest});
            }
            return Records + VitalRecords + FinishedRecords;
        }

    private:
        static constexpr std::size_t MostBytes = std::size_t{1} << 20;

        std::string VitalRecords;
        std::string FinishedRecords;
        TickRange KeptTicks;  // those of FinishedRecords
        TickRange DroppedTicks;
        std::vector<Loss> Losses;
    };

    // What can make HasFailed true, apart from the disk. The file tells of the first failure of each sort.
    enum class Failure : std::uint8_t
    {
        BadReference,
        OutsideReference,
        UnlikeLayouts,
        UnlikeLocalBits,
        NotComparedWithReference,
        CheckNotJudged,
        UnchangedNotJudged,
        RewindNotJudged,
        BadLocalName,
        BadTrap
    };

    // Takes what either thread has to say: remarks for the file's next write, and mismatches for the game.
    // Posting wakes no worker. Its lock is the last that anyone takes.
    class Mailbox
    {
    public:
        // Post a small Record about Tick. It is dropped if too many wait, and the file then says so.
        void PostRecord(std::int64_t Tick, const std::string& Record)
        {
            const std::lock_guard<std::mutex> Guard(Lock);
            Posted.AddRecords({Tick, Tick}, Record);
        }

        // Post a note about Tick, which mbsnap shows near a desync and in `inspect`.
        void PostNote(std::int64_t Tick, const std::string& Text)
        {
            PostRecord(Tick, TextRecord("NOTE", Tick, Text));
        }

        // Post a Record without which the file would be misread. It is never dropped.
        void PostVitalRecord(const std::string& Record)
        {
            const std::lock_guard<std::mutex> Guard(Lock);
            Posted.AddVitalRecords(Record);
        }

        // Post that the game's thread has lost the frame in Gap. If it bFollowsAnother, the two may become one range.
        void PostLoss(const Loss& Gap, bool bFollowsAnother)
        {
            const std::lock_guard<std::mutex> Guard(Lock);
            if (bFollowsAnother)
            {
                Posted.ExtendLoss(Gap);
            }
            else
            {
                Posted.AddLoss(Gap);
            }
        }

        // Make HasFailed true. If this is the first failure of its Sort, have the file say Why, at Tick.
        void PostFailure(Failure Sort, std::int64_t Tick, const std::string& Why)
        {
            const std::uint32_t SortBit = std::uint32_t{1} << static_cast<unsigned>(Sort);
            if ((FailedSorts.fetch_or(SortBit) & SortBit) == 0)
            {
                PostVitalRecord(TextRecord("FAIL", Tick, Why));
            }
        }

        // Post a failure of this Sort, which says Why the recorder's Call, such as "Check", could not judge Tick.
        void PostUnjudged(Failure Sort, const std::string& Call, std::int64_t Tick, const std::string& Why)
        {
            PostFailure(Sort, Tick, Call + " could not judge tick " + std::to_string(Tick) + ": " + Why);
        }

        // Post the mismatch At, which this Finder has found, for both the file and the game.
        void PostMismatch(FoundBy Finder, const Mismatch& At)
        {
            const std::lock_guard<std::mutex> Guard(Lock);
            Posted.AddRecords({At.Tick, At.Tick}, MismatchRecord(Finder, At));
            Mismatches.push_back(At);
        }

        // Remove and return the oldest mismatch that the game has not heard of, or nothing if there is none.
        std::optional<Mismatch> TakeMismatch()
        {
            const std::lock_guard<std::mutex> Guard(Lock);
            if (Mismatches.empty())
            {
                return std::nullopt;
            }
            Mismatch Oldest = std::move(Mismatches.front());
            Mismatches.pop_front();
            return Oldest;
        }

        // Move all the posted remarks to the end of Due.
        void MoveRemarksTo(Remarks& Due)
        {
            const std::lock_guard<std::mutex> Guard(Lock);
            Due.TakeFrom(Posted);
        }

        // Return whether any failure has been posted.
        bool HasFailure() const
        {
            return FailedSorts != 0;
        }

    private:
        std::atomic<std::uint32_t> FailedSorts{0};  // a bit for each
        std::mutex Lock;
        Remarks Posted;
        std::deque<Mismatch> Mismatches;
    };

    // ---- 10. The file -----------------------------------------------------------------------------------------------

    // Return the path that the UTF-8 text names, whatever the system's code page.
    inline std::filesystem::path PathFromUtf8(const std::string& Text)
    {
#ifdef __cpp_char8_t
        return std::filesystem::path(std::u8string(Text.begin(), Text.end()));
#else
        return std::filesystem::u8path(Text);
#endif
    }

    // Rename a recording at Path to Name-backup-1.mbrec, or to the next number that is free, and return that path.
    // Return Path itself if nothing there is worth keeping. Return nothing if a recording is still there, in which
    // case it must not be written over.
    inline std::optional<std::filesystem::path> MoveAsideEarlierFile(const std::filesystem::path& Path)
    {
        std::error_code Error;
        if (!std::filesystem::is_regular_file(Path, Error) || std::filesystem::is_empty(Path, Error))
        {
            return Path;
        }
        for (int Number = 1;; ++Number)
        {
            std::filesystem::path Backup = Path.parent_path() / Path.stem();
            Backup += "-backup-" + std::to_string(Number);
            Backup += Path.extension();
            if (!std::filesystem::exists(Backup, Error))
            {
                std::filesystem::rename(Path, Backup, Error);
                return Error ? std::nullopt : std::optional<std::filesystem::path>(Backup);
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
            return std::string(Signature) + BytesOf(FormatVersion);
        }

        // Open the file at the end of its last good write, and cut off what follows. Return whether it is open.
        bool Reopen()
        {
            bOwnsPath = bOwnsPath || MoveAsideEarlierFile(Path).has_value();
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

    // Writes records to the file, each after the types and remarks that are still due. Those stay due until a write
    // works, so a disk that was full for a while leaves a file that can be read and that explains its gap.
    class RecordWriter
    {
    public:
        Remarks DueRemarks;
        std::atomic<bool> bHasFailed{false};  // the game's thread reads it, for Flush

        // Start the recording at Path, which is UTF-8. Each write includes the remarks that were posted to InMail.
        RecordWriter(const std::string& Path, Mailbox& InMail)
            : File(Path), Mail(InMail)
        {
        }

        // Have the next write start with a TYPE or LOCL Record. The order of these decides the columns of the sums.
        void Declare(const std::string& Record)
        {
            DueDeclarations += Record;
        }

        // Write all that is due, then Record, and then the Tail of its payload. Return false if nothing was written.
        bool Write(const std::string& Record, const std::string& Tail = {})
        {
            Mail.MoveRemarksTo(DueRemarks);
            if (!File.Write(DueDeclarations + DueRemarks.AsRecords() + Record, Tail))
            {
                bHasFailed = true;
                return false;
            }
            DueDeclarations.clear();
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
        Mailbox& Mail;
        std::string DueDeclarations;
    };

    // ---- 11. Whole frames -------------------------------------------------------------------------------------------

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

        // Hold the frame that was just packed, compressed if bMayCompress and the game's function can do that.
        // If that function throws, the frame is held as it is.
        void KeepPacked(std::uint64_t Serial, std::int64_t Tick, bool bMayCompress)
        {
            if (TicksToKeep == 0)
            {
                return;
            }
            bool bIsCompressed = false;
            const AtExit Keep([&]
            {
                Hold(TakePacked(Serial, Tick, bIsCompressed));
                RememberWanted({Serial, Tick});
                ReleaseSurplus();
            });
            bIsCompressed = bMayCompress && Options.Compress && Options.Compress(Packed, CompressorOutput);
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

        // Return the frame that was just packed, or its compressed form if bIsCompressed.
        WholeFrame TakePacked(std::uint64_t Serial, std::int64_t Tick, bool bIsCompressed)
        {
            WholeFrame Frame{Serial, Tick, Compression::None, Packed.size(), {}};
            if (bIsCompressed)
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

        // Let go of the oldest frames, until the rest are within both the ticks to keep and the memory budget.
        void ReleaseSurplus()
        {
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

    // ---- 12. Local names --------------------------------------------------------------------------------------------

    // Matches the names that the game has given to SetLocal with its types, whichever of the two comes first.
    class LocalNames
    {
    public:
        // Mark local state in InTable, declare it to InWriter, and post a name's faults to InMail.
        LocalNames(ColumnTable& InTable, RecordWriter& InWriter, Mailbox& InMail)
            : Table(InTable), Writer(InWriter), Mail(InMail)
        {
        }

        // Take the requests that came with Frame, and apply each request to the types that it has not yet met.
        void Update(const Capture& Frame)
        {
            for (const LocalRequest& Request : Frame.Before.LocalRequests)
            {
                Requests.try_emplace({Request.Name, Request.Bits});
            }
            for (auto& [NameAndBits, State] : Requests)
            {
                if (State.TypesMet < Table.Types.size())
                {
                    MeetNewTypes({NameAndBits.first, NameAndBits.second}, State, Frame);
                }
            }
        }

        // Note each name whose type never came. That is no failure, since a server may lack a client's types.
        void Close(std::int64_t LastTick)
        {
            for (const auto& [NameAndBits, State] : Requests)
            {
                if (!State.bFoundType)
                {
                    Mail.PostNote(LastTick, "SetLocal(\"" + NameAndBits.first + "\") names no type that was added");
                }
            }
        }

    private:
        // How far one request has got.
        struct Progress
        {
            std::size_t TypesMet = 0;
            bool bFoundType = false;
            bool bFoundState = false;  // the whole name fits, and not just its type
        };

        // Apply Request to the types that its State has not yet met, from Frame on. Fail if it fits only a type's name.
        void MeetNewTypes(const LocalRequest& Request, Progress& State, const Capture& Frame)
        {
            for (; State.TypesMet < Table.Types.size(); ++State.TypesMet)
            {
                if (const std::optional<Selection> Selected = Select(*Table.Layouts[State.TypesMet], Request.Name))
                {
                    State.bFoundType = true;
                    State.bFoundState = Apply(Request, State.TypesMet, *Selected, Frame.Serial) || State.bFoundState;
                }
            }
            if (State.bFoundType && !State.bFoundState)
            {
                const std::string What = Request.Bits == EveryBit ? "member" : "bits of an integer member";
                Mail.PostFailure(
                    Failure::BadLocalName, Frame.Tick, "SetLocal(\"" + Request.Name + "\") names no " + What);
            }
        }

        // Make local what Request has Selected in one type, from this Serial on. Return whether that is anything.
        bool Apply(const LocalRequest& Request, std::size_t TypeIndex, const Selection& Selected, std::uint64_t Serial)
        {
            LocalMark Mark{Serial, static_cast<std::uint32_t>(TypeIndex), LocalMark::WholeType, EveryBit};
            if (Selected.bIsWholeType)
            {
                if (Request.Bits == EveryBit)
                {
                    Add(Mark);
                }
                return Request.Bits == EveryBit;
            }
            bool bFoundAny = false;
            for (const std::size_t FieldIndex : Selected.Fields)
            {
                const FieldColumns& Named = Table.Types[TypeIndex].Fields[FieldIndex];
                const std::uint64_t NewBits = BitsWithin(*Named.Source, Request.Bits);
                bFoundAny = bFoundAny || NewBits != 0;
                Mark.FieldIndex = static_cast<std::uint32_t>(FieldIndex);
                Mark.Bits = BitsWithin(*Named.Source, Named.LocalBits | NewBits);
                if (Mark.Bits != Named.LocalBits)
                {
                    Add(Mark);
                }
            }
            return bFoundAny;
        }

        // Put Mark in both the table and the file.
        void Add(const LocalMark& Mark)
        {
            Table.AddLocal(Mark);
            Writer.Declare(LocalRecord(Mark));
        }

        ColumnTable& Table;
        RecordWriter& Writer;
        Mailbox& Mail;
        std::map<std::pair<std::string, std::uint64_t>, Progress> Requests;
    };

    // ---- 13. Comparing ----------------------------------------------------------------------------------------------

    // The id of rows that belong to no entity.
    constexpr std::int32_t NoId = -1;

    // Return the number that gives 1 when it is multiplied by Odd, modulo 2^32. Each step doubles the correct bits.
    inline std::uint32_t InverseOf(std::uint32_t Odd)
    {
        std::uint32_t Inverse = Odd;
        for (int Step = 0; Step < 4; ++Step)
        {
            Inverse *= 2U - Odd * Inverse;
        }
        return Inverse;
    }

    // Return the one id among Ids that would explain why two sums differ, or nothing if not exactly one does.
    // If only entity 37 differs, the sums ById differ by 37 times as much as the Plain ones.
    inline std::optional<std::int32_t> NamedEntity(Sums Ours, Sums Theirs, IdRange Ids)
    {
        constexpr std::int64_t WidestRange = std::int64_t{1} << 20;  // in a wider one, a wrong id would fit too often
        const std::uint32_t Plain = Ours.Plain - Theirs.Plain;
        const std::uint32_t ById = Ours.ById - Theirs.ById;
        if (Plain == 0 || std::int64_t{Ids.Greatest} - Ids.Least > WidestRange)
        {
            return std::nullopt;
        }
        // Modulo 2^32, `Plain * Id = ById` has as many solutions as Plain's lowest bit is worth, or else none.
        const std::uint32_t Solutions = Plain & (~Plain + 1);
        if (ById % Solutions != 0)
        {
            return std::nullopt;
        }
        const std::int64_t Spacing = (std::int64_t{1} << 32) / Solutions;
        const std::uint32_t Solution = ById / Solutions * InverseOf(Plain / Solutions);
        const std::uint32_t AboveLeast = Solution - static_cast<std::uint32_t>(Ids.Least);
        const std::int64_t First = Ids.Least + AboveLeast % Spacing;
        const bool bIsTheOnlyOne = First <= Ids.Greatest && Ids.Greatest < First + Spacing;
        if (!bIsTheOnlyOne || First == NoId)
        {
            return std::nullopt;
        }
        return static_cast<std::int32_t>(First);
    }

    // A frame's sums, with the table that explains their columns.
    struct Side
    {
        const ColumnTable& Table;
        const FrameSums& Frame;
    };

    // Compares the frame that was just summed with another: an earlier one of ours, or one from an Expect file.
    // Types and members are paired by name. What either side calls local is left out, as are undescribed bytes.
    class Comparison
    {
    public:
        // Prepare to compare InOurs, whose values are InValues, with InTheirs. All must outlive this object.
        Comparison(const Capture& InValues, Side InOurs, Side InTheirs)
            : Values(InValues), Ours(InOurs), Theirs(InTheirs), Ids(InOurs.Frame.Ids)
        {
            Ids.Include(Theirs.Frame.Ids);
        }

        // Return the first difference, or nothing if the frames agree. Members' sums say nothing where the entities
        // differ, so those come first.
        std::optional<Mismatch> FirstDifference()
        {
            if (std::optional<Mismatch> Found = FirstDifferenceInIds())
            {
                return Found;
            }
            for (std::size_t Index = 0; Index < Ours.Table.Types.size(); ++Index)
            {
                if (std::optional<Mismatch> Found = FirstDifferenceInFields(Index))
                {
                    return Found;
                }
            }
            return std::nullopt;
        }

        // Return the name of a member that FirstDifference could not judge, or "". Its sums differ, but perhaps only
        // in local bits that the other side's sums include.
        std::string UnjudgedMember() const
        {
            return UnjudgedType == nullptr ? std::string() : Ours.Table.NameOf(*UnjudgedType, UnjudgedField);
        }

    private:
        // Return a difference in which entities have some type, or nothing if there is none.
        std::optional<Mismatch> FirstDifferenceInIds() const
        {
            for (const TypeColumns& Type : Ours.Table.Types)
            {
                if (std::optional<Mismatch> Found = DifferenceInIds(Ours, Type, Theirs))
                {
                    return Found;
                }
            }
            for (const TypeColumns& Type : Theirs.Table.Types)
            {
                if (std::optional<Mismatch> Found = DifferenceInIds(Theirs, Type, Ours))
                {
                    return Found;
                }
            }
            return std::nullopt;
        }

        // Return a mismatch unless the same entities have the Owner's Type on the Other side, which may lack it.
        std::optional<Mismatch> DifferenceInIds(Side Owner, const TypeColumns& Type, Side Other) const
        {
            constexpr std::size_t NoColumn = SIZE_MAX - 1;  // it and the next one read as zero
            const TypeColumns* OtherType = Other.Table.Find(Type.Key);
            const std::size_t OtherColumn = OtherType == nullptr ? NoColumn : OtherType->IdsColumn;
            const bool bIsLocal = Type.bIsLocal || (OtherType != nullptr && OtherType->bIsLocal);
            const bool bIdsDiffer = Owner.Frame.At(Type.IdsColumn) != Other.Frame.At(OtherColumn);
            if (bIsLocal || !bIdsDiffer)
            {
                return std::nullopt;
            }
            Mismatch Found{Values.Tick, Values.Checkpoint, Owner.Table.NameOf(Type, nullptr), std::nullopt};
            if (Type.Type->IsBlob())
            {
                return Found;
            }
            Found.Id = LoneEntity(Owner.Frame, Type.IdsColumn, Other.Frame, OtherColumn);
            constexpr std::size_t Entities = ColumnTable::EntitiesColumn;
            const bool bLacksWholeEntity = Type.Type->IsOfEntities() && Found.Id &&
                                           Found.Id == LoneEntity(Owner.Frame, Entities, Other.Frame, Entities);
            if (bLacksWholeEntity)
            {
                Found.Member.clear();
            }
            return Found;
        }

        // Return the one id by which two frames' columns of ids differ, or nothing.
        std::optional<std::int32_t> LoneEntity(
            const FrameSums& Left, std::size_t LeftColumn, const FrameSums& Right, std::size_t RightColumn) const
        {
            const std::int64_t Surplus = std::int64_t{Left.CountOf(LeftColumn)} - Right.CountOf(RightColumn);
            if (Surplus != 1 && Surplus != -1)
            {
                return std::nullopt;
            }
            return NamedEntity(Left.At(LeftColumn), Right.At(RightColumn), Ids);
        }

        // Return the first difference in the members that both sides have of our type at TypeIndex, or nothing.
        std::optional<Mismatch> FirstDifferenceInFields(std::size_t TypeIndex)
        {
            const TypeColumns& Type = Ours.Table.Types[TypeIndex];
            const TypeColumns* TheirType = Theirs.Table.Find(Type.Key);
            if (TheirType == nullptr || Type.bIsLocal || TheirType->bIsLocal)
            {
                return std::nullopt;
            }
            for (const FieldColumns& Own : Type.Fields)
            {
                const FieldColumns* Their = TheirType->Find(Own.Key);
                const bool bIsComparable = Their != nullptr && Own.IsCompared() && Their->IsCompared() &&
                                           Own.Source->DataType() == Their->Source->DataType();
                if (!bIsComparable)
                {
                    continue;
                }
                if (std::optional<Mismatch> Found = DifferenceInField(TypeIndex, Own, *Their))
                {
                    return Found;
                }
            }
            return std::nullopt;
        }

        // Return a mismatch if Own, a field of our type at TypeIndex, differs from Their field in bits that neither
        // side calls local.
        std::optional<Mismatch> DifferenceInField(
            std::size_t TypeIndex, const FieldColumns& Own, const FieldColumns& Their)
        {
            const TypeColumns& Type = Ours.Table.Types[TypeIndex];
            const std::uint64_t LocalBits = BitsWithin(*Own.Source, Own.LocalBits | Their.LocalBits);
            Sums OurSums = Ours.Frame.At(Own.Column);
            Sums TheirSums = Theirs.Frame.At(Their.Column);
            if (OurSums != TheirSums && LocalBits != 0)
            {
                // We have the values, and can sum them under any mask. The other side has only the sums that it took.
                const bool bTheirSumsFit = Their.LocalBits == LocalBits && Theirs.Frame.Serial >= Their.MaskedSince;
                if (!bTheirSumsFit)
                {
                    UnjudgedType = &Type;
                    UnjudgedField = &Own;
                    return std::nullopt;
                }
                OurSums = SumWithoutBits(Values.RowsByType[TypeIndex], *Own.Source, LocalBits);
                TheirSums = Theirs.Frame.At(Their.MaskedColumn);
            }
            if (OurSums != TheirSums)
            {
                const auto Id = Type.Type->IsBlob() ? std::nullopt : NamedEntity(OurSums, TheirSums, Ids);
                return Mismatch{Values.Tick, Values.Checkpoint, Ours.Table.NameOf(Type, &Own), Id};
            }
            return std::nullopt;
        }

        const Capture& Values;
        Side Ours;
        Side Theirs;
        IdRange Ids;  // of both sides
        const TypeColumns* UnjudgedType = nullptr;
        const FieldColumns* UnjudgedField = nullptr;
    };

    // ---- 14. Checksums ----------------------------------------------------------------------------------------------

    // Keeps our checksums of the last ticks, and other peers' until ours are ready. Both threads use it.
    //
    // The game's thread promises a tick's checksum as it ends the frame, and the worker fulfils that later. A peer's
    // sum is tied to the promise that it meets, so a late worker gives the same verdicts as none at all.
    class ChecksumBook
    {
    public:
        // Post mismatches and failures to InMail.
        explicit ChecksumBook(Mailbox& InMail)
            : Mail(InMail)
        {
        }

        // Return our checksum of Tick, or nothing if it is not ready or not kept.
        std::optional<std::uint64_t> Find(std::int64_t Tick)
        {
            const std::lock_guard<std::mutex> Guard(Lock);
            const OwnSum* Own = EntryFor(Tick);
            return Own == nullptr ? std::nullopt : Own->Sum;
        }

        // Judge a peer's Sum of Tick, or keep it until ours is ready. Return true if a mismatch calls for a flush.
        bool Check(std::int64_t Tick, std::uint64_t Sum)
        {
            const std::lock_guard<std::mutex> Guard(Lock);
            const OwnSum* Own = EntryFor(Tick);
            const PeerSum Theirs{Sum, Resyncs, Own == nullptr ? std::nullopt : Own->Serial};
            if (Own != nullptr && Own->Sum)
            {
                return Judge(Tick, *Own->Sum, Theirs);
            }
            const bool bIsPast = !OwnSums.empty() && Tick <= OwnSums.back().Tick;
            if (bIsPast && !Theirs.Serial)
            {
                GiveUpOn(Tick, Own != nullptr);
                return false;
            }
            Waiting.emplace(Tick, Theirs);
            if (Waiting.size() > MostSums)
            {
                const auto Farthest = std::prev(Waiting.end());
                FailToJudge(Farthest->first, "too many checksums were waiting for ours");
                Waiting.erase(Farthest);
            }
            return false;
        }

        // Promise the checksum of Tick from the frame with this Serial, or say with none that its frame was dropped.
        // Peers' sums that wait for an earlier tick can no longer be judged.
        void Promise(std::int64_t Tick, std::optional<std::uint64_t> Serial)
        {
            const std::lock_guard<std::mutex> Guard(Lock);
            OwnSums.push_back({Tick, Serial, std::nullopt});
            if (OwnSums.size() > MostSums)
            {
                OwnSums.pop_front();
            }
            for (auto Next = Waiting.begin(); Next != Waiting.end() && Next->first <= Tick;)
            {
                PeerSum& Theirs = Next->second;
                if (!Theirs.Serial && Next->first == Tick)
                {
                    Theirs.Serial = Serial;
                }
                if (Theirs.Serial)
                {
                    ++Next;
                    continue;
                }
                GiveUpOn(Next->first, Next->first == Tick);
                Next = Waiting.erase(Next);
            }
        }

        // Keep our Sum of Tick from the frame with this Serial, and judge the peers' sums that wait for it.
        // Return true if a mismatch calls for a flush.
        bool Fulfil(std::int64_t Tick, std::uint64_t Serial, std::uint64_t Sum)
        {
            const std::lock_guard<std::mutex> Guard(Lock);
            OwnSum* Own = EntryFor(Tick);
            if (Own != nullptr && Own->Serial == Serial)
            {
                Own->Sum = Sum;
            }
            bool bMustFlush = false;
            for (auto Next = Waiting.lower_bound(Tick); Next != Waiting.end() && Next->first == Tick;)
            {
                if (Next->second.Serial != Serial)
                {
                    ++Next;
                    continue;
                }
                bMustFlush = Judge(Tick, Sum, Next->second) || bMustFlush;
                Next = Waiting.erase(Next);
            }
            return bMustFlush;
        }

        // Forget our checksums of the ticks after Tick, and of that one too if bInclusive, since they will run again.
        void ForgetAfter(std::int64_t Tick, bool bInclusive)
        {
            const std::lock_guard<std::mutex> Guard(Lock);
            while (!OwnSums.empty() && (OwnSums.back().Tick > Tick || (bInclusive && OwnSums.back().Tick == Tick)))
            {
                OwnSums.pop_back();
            }
        }

        // Forget all checksums, since the state was replaced by that of Tick, and let the next mismatch count again.
        void Resync(std::int64_t Tick)
        {
            const std::lock_guard<std::mutex> Guard(Lock);
            const std::int64_t LastOwnTick = OwnSums.empty() ? Tick : OwnSums.back().Tick;
            LastReplacedTick = std::max<std::int64_t>({LastReplacedTick.value_or(Tick), LastOwnTick, Tick});
            OwnSums.clear();
            for (auto Next = Waiting.begin(); Next != Waiting.end();)
            {
                Next = Next->second.Serial ? std::next(Next) : Waiting.erase(Next);
            }
            ++Resyncs;
        }

        // Have the file tell of the peers' sums that still wait. A few are usual, since a peer may be ahead of us
        // when the match ends. It is a failure only if no sum was ever judged.
        void Close()
        {
            const std::lock_guard<std::mutex> Guard(Lock);
            if (Waiting.empty())
            {
                return;
            }
            const std::int64_t Tick = Waiting.begin()->first;
            if (bHasJudged)
            {
                Mail.PostNote(Tick, "Check was not judged from this tick on: the recording ended before it");
            }
            else
            {
                FailToJudge(Tick, "the recording ended before it");
            }
        }

    private:
        // Our checksum of one tick's end.
        struct OwnSum
        {
            std::int64_t Tick;
            std::optional<std::uint64_t> Serial;  // none if the frame was dropped
            std::optional<std::uint64_t> Sum;  // none until the worker has it
        };

        // Another peer's checksum.
        struct PeerSum
        {
            std::uint64_t Sum;
            std::uint64_t Resyncs;  // how many came before it
            std::optional<std::uint64_t> Serial;  // of our frame that it is to be compared with, once that is ended
        };

        // Return our entry for Tick, or null if there is none. The caller holds Lock, as for all that follow.
        OwnSum* EntryFor(std::int64_t Tick)
        {
            const auto IsEarlier = [Tick](const OwnSum& Own)
            {
                return Own.Tick < Tick;
            };
            const auto Found = std::partition_point(OwnSums.begin(), OwnSums.end(), IsEarlier);
            return Found != OwnSums.end() && Found->Tick == Tick ? &*Found : nullptr;
        }

        // Compare OurSum of Tick with Theirs. Post the first mismatch since a resync, and return true for that one.
        bool Judge(std::int64_t Tick, std::uint64_t OurSum, const PeerSum& Theirs)
        {
            bHasJudged = true;
            if (OurSum == Theirs.Sum || Theirs.Resyncs < ResyncsToArm)
            {
                return false;
            }
            ResyncsToArm = Theirs.Resyncs + 1;
            Mail.PostMismatch(FoundBy::Check, {Tick, {}, {}, std::nullopt});
            return true;
        }

        // Fail because we will never have a checksum of Tick, whose frame bWasDropped or else is unknown.
        // An unknown one is no failure if a resync may have replaced it.
        void GiveUpOn(std::int64_t Tick, bool bWasDropped)
        {
            if (bWasDropped)
            {
                FailToJudge(Tick, "its frame was dropped");
            }
            else if (!LastReplacedTick || Tick > *LastReplacedTick)
            {
                FailToJudge(Tick, "the end of that tick was not recorded, or is too long ago");
            }
        }

        // Fail, and have the file say Why a peer's sum of Tick was not judged.
        void FailToJudge(std::int64_t Tick, const std::string& Why)
        {
            Mail.PostUnjudged(Failure::CheckNotJudged, "Check", Tick, Why);
        }

        static constexpr std::size_t MostSums = 16384;  // of ours, and as many of theirs

        Mailbox& Mail;
        std::mutex Lock;
        std::deque<OwnSum> OwnSums;  // by rising tick
        std::multimap<std::int64_t, PeerSum> Waiting;  // by tick
        std::optional<std::int64_t> LastReplacedTick;  // up to it, a missing checksum may have gone with a resync
        std::uint64_t Resyncs = 0;
        std::uint64_t ResyncsToArm = 0;  // a mismatch counts only in a sum that came after so many
        bool bHasJudged = false;
    };

    // ---- 15. One machine --------------------------------------------------------------------------------------------

    // The name of a checkpoint, which is empty for a tick's end, and how often it has come before.
    using NameAndRepeat = std::pair<std::string, std::size_t>;

    // Tells a moment from the others in one pass through the match, and is the same when its tick runs again.
    // How often a game renders varies, so the moments of BeginUnchanged count from the other moment that they follow.
    struct MomentKey
    {
        std::int64_t Tick = 0;
        std::optional<NameAndRepeat> Ordinary;  // the tick's latest moment from Begin, which may be this one
        std::optional<NameAndRepeat> Unchanged;  // this moment, if it is from BeginUnchanged

        bool operator<(const MomentKey& Other) const
        {
            return std::tie(Tick, Ordinary, Unchanged) < std::tie(Other.Tick, Other.Ordinary, Other.Unchanged);
        }
    };

    // Follows the frames through their ticks, and gives each its key.
    class MomentCounter
    {
    public:
        // Return the key of the next Frame. Return nothing for a checkpoint that follows a dropped frame in its tick:
        // of `Move, Move`, only one may be left, and nothing says which.
        std::optional<MomentKey> KeyOf(const Capture& Frame)
        {
            if (Frame.Before.RewoundTo)
            {
                StartAt(*Frame.Before.RewoundTo, TickEnd());
            }
            if (Frame.Checkpoint.empty())
            {
                StartAt(Frame.Tick, TickEnd());
                return MomentKey{Tick, Ordinary, std::nullopt};
            }
            if (Frame.Tick != Tick || (Ordinary == TickEnd() && !Frame.bIsUnchanged))
            {
                StartAt(Frame.Tick, std::nullopt);
            }
            bHasLostFrames = bHasLostFrames || Frame.Before.LostTick == Tick;
            std::optional<NameAndRepeat> Unchanged;
            if (Frame.bIsUnchanged)
            {
                Unchanged.emplace(Frame.Checkpoint, UnchangedCounts[Frame.Checkpoint]++);
            }
            else
            {
                Ordinary.emplace(Frame.Checkpoint, OrdinaryCounts[Frame.Checkpoint]++);
                UnchangedCounts.clear();
            }
            return bHasLostFrames ? std::nullopt : std::optional<MomentKey>({Tick, Ordinary, Unchanged});
        }

    private:
        // Return what stands for the end of a tick among its moments.
        static NameAndRepeat TickEnd()
        {
            return {};
        }

        // Start to count afresh in NewTick: after its moment Latest, or with none, from its start.
        void StartAt(std::int64_t NewTick, std::optional<NameAndRepeat> Latest)
        {
            Tick = NewTick;
            Ordinary = std::move(Latest);
            OrdinaryCounts.clear();
            UnchangedCounts.clear();
            bHasLostFrames = false;
        }

        std::int64_t Tick = 0;
        std::optional<NameAndRepeat> Ordinary;
        std::map<std::string, std::size_t> OrdinaryCounts;  // by checkpoint, in this tick
        std::map<std::string, std::size_t> UnchangedCounts;  // by checkpoint, since Ordinary
        bool bHasLostFrames = false;
    };

    // Compares frames with our own earlier ones. One that BeginUnchanged opened must equal the frame before it,
    // and those after a Rewind must equal their earlier pass.
    class OwnPast
    {
    public:
        // Read the columns by InTable, and post mismatches and failures to InMail.
        OwnPast(const ColumnTable& InTable, Mailbox& InMail)
            : Table(InTable), Mail(InMail)
        {
        }

        // Judge Frame, which has the sums Summed and this Key, and remember it. Return true if a mismatch calls for
        // a flush. Such faults tend to recur in every tick, so only the first of each sort since a resync does.
        bool Judge(const Capture& Frame, const FrameSums& Summed, const std::optional<MomentKey>& Key)
        {
            TakeIn(Frame);
            bool bMustFlush = false;
            if (Frame.bIsUnchanged && Previous && Differs(FoundBy::Unchanged, Frame, Summed, *Previous))
            {
                bMustFlush = !bSawChange;
                bSawChange = true;
            }
            const FrameSums* Earlier = Key ? EarlierPass(*Key) : nullptr;
            if (Earlier != nullptr && Differs(FoundBy::Rewind, Frame, Summed, *Earlier))
            {
                bMustFlush = bMustFlush || !bSawBadRestore;
                bSawBadRestore = true;
                RewindSerial = 0;  // all that follows differs too, so nothing counts as an earlier pass
            }
            Previous = Summed;
            if (Key)
            {
                Remember(*Key, Summed);
            }
            return bMustFlush;
        }

    private:
        // Take in the losses, resyncs and rewinds that came before Frame.
        void TakeIn(const Capture& Frame)
        {
            const Prelude& Before = Frame.Before;
            if (Before.LostTick || Before.RewoundTo || Before.bHasResync)
            {
                Previous.reset();
            }
            if (Before.bHasResync)
            {
                Passes.clear();
                PassesBytes = 0;
                LastForgottenTick = INT64_MIN;
                bSawChange = false;
                bSawBadRestore = false;
            }
            if (Before.RewoundTo)
            {
                RewindSerial = Frame.Serial;
                if (*Before.RewoundTo < LastForgottenTick)
                {
                    Mail.PostFailure(Failure::RewindNotJudged, *Before.RewoundTo,
                        "Rewind went back further than the game keeps sums; `mbsnap validate` can still judge it");
                }
            }
        }

        // Return the sums that the moment with this Key had before the last Rewind, or null if there are none.
        const FrameSums* EarlierPass(const MomentKey& Key) const
        {
            const auto Found = Passes.find(Key);
            return Found != Passes.end() && Found->second.Serial < RewindSerial ? &Found->second : nullptr;
        }

        // Return whether Frame, with the sums Summed, differs from an Earlier one. If so, post that for this Finder.
        bool Differs(FoundBy Finder, const Capture& Frame, const FrameSums& Summed, const FrameSums& Earlier)
        {
            const std::optional<Mismatch> Found =
                Comparison(Frame, {Table, Summed}, {Table, Earlier}).FirstDifference();
            if (Found)
            {
                Mail.PostMismatch(Finder, *Found);
            }
            return Found.has_value();
        }

        // Keep Summed as the latest pass of the moment with this Key, and forget the oldest ticks that do not fit.
        void Remember(const MomentKey& Key, const FrameSums& Summed)
        {
            constexpr std::size_t MostBytes = std::size_t{4} << 20;
            constexpr std::size_t FewestMoments = 128;
            const auto [Entry, bIsNew] = Passes.try_emplace(Key);
            PassesBytes -= bIsNew ? 0 : MemoryOf(Entry->second);
            PassesBytes += MemoryOf(Summed);
            Entry->second = Summed;
            while (PassesBytes > MostBytes && Passes.size() > FewestMoments)
            {
                const FrameSums& Oldest = Passes.begin()->second;
                LastForgottenTick = std::max<std::int64_t>(LastForgottenTick, Oldest.Tick);
                PassesBytes -= MemoryOf(Oldest);
                Passes.erase(Passes.begin());
            }
        }

        // Return about how much memory it takes to remember Summed.
        static std::size_t MemoryOf(const FrameSums& Summed)
        {
            return sizeof(MomentKey) + sizeof(FrameSums) + Summed.Columns.size() * sizeof(Sums);
        }

        const ColumnTable& Table;
        Mailbox& Mail;
        std::optional<FrameSums> Previous;  // none if something lies between it and the next frame
        std::map<MomentKey, FrameSums> Passes;  // the latest pass of each recent moment
        std::size_t PassesBytes = 0;
        std::int64_t LastForgottenTick = INT64_MIN;
        std::uint64_t RewindSerial = 0;  // the frames before this one are the earlier pass
        bool bSawChange = false;
        bool bSawBadRestore = false;
    };

    // ---- 16. Reading ------------------------------------------------------------------------------------------------

    // Return the type that the Payload of a TYPE record describes, or null if it is malformed.
    inline std::shared_ptr<const Layout> ParseType(std::string_view Payload)
    {
        ByteReader In(Payload);
        Layout Type;
        Type.Name = In.TakeText();
        Type.Size = In.Take<std::uint32_t>();
        while (In.HasMore())
        {
            Field Parsed;
            Parsed.Name = In.TakeText();
            Parsed.StoredAs = In.Take<Form>();
            Parsed.ItemKind = In.Take<Kind>();
            Parsed.Offset = In.Take<std::uint32_t>();
            Parsed.Size = In.Take<std::uint32_t>();
            if (Parsed.StoredAs > Form::OnlySummed || Parsed.ItemKind > Kind::Double)
            {
                return nullptr;
            }
            Type.Fields.push_back(std::move(Parsed));
        }
        return In.RanOut() ? nullptr : std::make_shared<const Layout>(std::move(Type));
    }

    // Return the mark in the Payload of a LOCL record, or nothing if it is malformed or names nothing in Table.
    inline std::optional<LocalMark> ParseLocal(std::string_view Payload, const ColumnTable& Table)
    {
        ByteReader In(Payload);
        const LocalMark Mark{
            In.Take<std::uint64_t>(), In.Take<std::uint32_t>(), In.Take<std::uint32_t>(), In.Take<std::uint64_t>()};
        if (In.RanOut() || Mark.TypeIndex >= Table.Types.size())
        {
            return std::nullopt;
        }
        const std::vector<Field>& Fields = Table.Layouts[Mark.TypeIndex]->Fields;
        const bool bNamesField = Mark.FieldIndex < Fields.size();
        const bool bIsSound = Mark.Bits == EveryBit ? bNamesField || Mark.FieldIndex == LocalMark::WholeType
                                                    : bNamesField && Fields[Mark.FieldIndex].IsInteger();
        return bIsSound ? std::optional<LocalMark>(Mark) : std::nullopt;
    }

    // Return the ticks whose sums the Payload of a LOST record admits to have lost. That may be none.
    inline TickRange ParseLostSums(std::string_view Payload)
    {
        ByteReader In(Payload);
        const auto Reason = In.Take<LossReason>();
        const TickRange Ticks{In.Take<std::int64_t>(), In.Take<std::int64_t>()};
        const bool bKeptSums = Reason == LossReason::FramesNotWritten || Reason == LossReason::OverBudget ||
                               Reason == LossReason::RemarksDropped;
        return bKeptSums ? TickRange{} : Ticks;
    }

    // Return how many of these Bits are set.
    inline std::size_t CountBits(std::uint64_t Bits)
    {
        return std::bitset<64>(Bits).count();
    }

    // A SUMS record, read in place. It points into the record's payload, and allocates nothing.
    struct SumsBlock
    {
        // The tick and checkpoint of one frame.
        struct Moment
        {
            std::int64_t Tick = 0;
            std::string_view Checkpoint;
            bool bIsUnchanged = false;
        };

        std::uint64_t FirstSerial = 0;
        IdRange Ids;
        std::size_t MomentCount = 0;
        std::size_t ColumnCount = 0;
        std::array<Moment, MostFramesInBlock> Moments{};
        std::string_view Masks;
        std::string_view ChangedSums;

        // Become the block in Payload, from a file of this Version. Return false if it is malformed.
        bool Parse(std::string_view Payload, std::uint32_t Version)
        {
            ByteReader In(Payload);
            FirstSerial = In.Take<std::uint64_t>();
            MomentCount = In.Take<std::uint32_t>();
            ColumnCount = In.Take<std::uint32_t>();
            Ids = {In.Take<std::int32_t>(), In.Take<std::int32_t>()};
            const std::uint64_t UnchangedFrames = Version == 1 ? 0 : In.Take<std::uint64_t>();
            if (MomentCount == 0 || MomentCount > MostFramesInBlock)
            {
                return false;
            }
            for (std::size_t Index = 0; Index < MomentCount; ++Index)
            {
                Moments[Index] = {In.Take<std::int64_t>(), {}, (UnchangedFrames >> Index & 1) != 0};
            }
            Masks = In.TakeBytes(std::uint64_t{ColumnCount} * sizeof(std::uint64_t));
            std::uint64_t ChangeCount = 0;
            for (ByteReader EachMask(Masks); EachMask.HasMore();)
            {
                ChangeCount += CountBits(EachMask.Take<std::uint64_t>());
            }
            ChangedSums = In.TakeBytes(ChangeCount * sizeof(Sums));
            for (std::size_t Index = 0; Index < MomentCount; ++Index)
            {
                Moments[Index].Checkpoint = In.TakeUpToZero();
            }
            return !In.RanOut() && !In.HasMore();
        }

        // Fill Out with the serial, the range of ids and the columns of the frame at Index.
        void ReadFrame(std::size_t Index, FrameSums& Out) const
        {
            Out.Serial = FirstSerial + Index;
            Out.Ids = Ids;
            Out.Columns.assign(ColumnCount, Sums{});
            const std::uint64_t FramesSoFar = EveryBit >> (MostFramesInBlock - 1 - Index);
            const char* ColumnStart = ChangedSums.data();
            ByteReader EachMask(Masks);
            for (Sums& Column : Out.Columns)
            {
                const auto ChangedFrames = EachMask.Take<std::uint64_t>();
                const std::size_t ChangesSoFar = CountBits(ChangedFrames & FramesSoFar);
                if (ChangesSoFar != 0)
                {
                    std::memcpy(&Column, ColumnStart + (ChangesSoFar - 1) * sizeof(Sums), sizeof(Sums));
                }
                ColumnStart += CountBits(ChangedFrames) * sizeof(Sums);
            }
        }
    };

    // Where a recording's frames do not simply follow one another. The file tells of each before its block of sums.
    struct Breaks
    {
        using SerialRange = Range<std::uint64_t>;

        TickRange LostTicks;  // those of which it may lack frames
        SerialRange Resyncs;  // the frames that may directly follow a Resync

        // Widen both ranges to hold those of Other.
        void Include(const Breaks& Other)
        {
            LostTicks.Include(Other.LostTicks);
            Resyncs.Include(Other.Resyncs);
        }

        // Return those of these breaks that may still matter after the last frame of Block.
        Breaks After(const SumsBlock& Block) const
        {
            const std::size_t Last = Block.MomentCount - 1;
            const bool bLossesArePast = LostTicks.Greatest < Block.Moments[Last].Tick;
            const bool bResyncsArePast = Resyncs.Greatest <= Block.FirstSerial + Last;
            return {bLossesArePast ? TickRange{} : LostTicks, bResyncsArePast ? SerialRange{} : Resyncs};
        }
    };

    // Another recording, which may be damaged. Opening it checks all of it, and takes all the memory that reading
    // its sums will need: later allocations would move the game's own, and with them a bug in the order of pointers.
    class ReferenceFile
    {
    public:
        static constexpr std::uint64_t FirstRecord = Signature.size() + sizeof(FormatVersion);  // as an offset

        ColumnTable Table;  // with all the types and local state of the whole match
        TickRange Ticks;  // of the sums that can be read
        SumsBlock Block;  // the one that was read last
        std::string Problem;  // why not all of the file can be used, as in "is cut off", or else empty

        // Open and check the recording at Path. Its sums can be read up to where it has a Problem.
        explicit ReferenceFile(const std::filesystem::path& Path)
        {
            std::error_code Error;
            if (std::filesystem::is_regular_file(Path, Error))  // opening a pipe could wait for ever
            {
                FileSize = std::filesystem::file_size(Path, Error);
                Stream.open(Path, std::ios::binary);
            }
            if (Error || !Stream.is_open())
            {
                Problem = "cannot be opened";
            }
            else if (ReadFileHead())
            {
                Survey();
            }
        }

        // Read the first block of sums at or after Offset, and move Offset past it. Add the breaks that the file
        // tells of on the way to Passed. Return false if no block is left.
        bool ReadNextBlock(std::uint64_t& Offset, Breaks& Passed)
        {
            while (Offset < SoundSize)
            {
                const std::optional<RecordHead> Head = ReadHead(Offset);
                const bool bIsSums = Head && Head->Is("SUMS");
                const bool bIsWanted = Head && Head->IsNeededLater();
                if (!Head || (bIsWanted && !ReadPayload(*Head)) || (bIsSums && !ParseBlock(*Head)))
                {
                    Problem = "has changed while it was read";
                    SoundSize = 0;
                    return false;
                }
                Offset += RecordHead::Bytes + Head->Size;
                if (bIsSums)
                {
                    return true;
                }
                if (Head->Is("LOST"))
                {
                    Passed.LostTicks.Include(ParseLostSums(Payload(*Head)));
                }
                else if (Head->Is("SYNC"))
                {
                    Passed.Resyncs.Add(ByteReader(Payload(*Head)).Take<std::uint64_t>());
                }
            }
            return false;
        }

    private:
        // What comes before each record's payload.
        struct RecordHead
        {
            static constexpr std::size_t Bytes = 16;

            std::uint32_t Tag;
            std::uint32_t Size;
            std::uint32_t Crc;

            // Return whether this record's tag is the four letters of Name.
            bool Is(const char* Name) const
            {
                return Tag == LoadBits(Name, sizeof(Tag));
            }

            // Return whether this record is read again as the replay runs.
            bool IsNeededLater() const
            {
                return Is("SUMS") || Is("LOST") || Is("SYNC");
            }
        };

        // Read the signature and the version. Return false, with a Problem, if they are not those of a recording
        // that this header knows.
        bool ReadFileHead()
        {
            std::array<char, FirstRecord> Bytes{};
            const bool bWasRead = Read(Bytes.data(), Bytes.size());
            ByteReader In({Bytes.data(), Bytes.size()});
            if (!bWasRead || In.TakeBytes(Signature.size()) != Signature)
            {
                Problem = "is no recording";
                return false;
            }
            Version = In.Take<std::uint32_t>();
            if (Version == 0 || Version > FormatVersion)
            {
                Problem = "has format version " + std::to_string(Version) + ", which this recorder cannot read";
                return false;
            }
            return true;
        }

        // Check every record, learn the types and ticks, and grow the buffer to the largest record that is needed.
        void Survey()
        {
            bool bEndsWithStop = false;
            while (SoundSize + RecordHead::Bytes <= FileSize)
            {
                const std::optional<RecordHead> Head = ReadHead(SoundSize);
                if (Head && Head->Size > FileSize - SoundSize - RecordHead::Bytes)
                {
                    break;
                }
                if (!Head || !SurveyRecord(*Head))
                {
                    Problem = "is damaged at byte " + std::to_string(SoundSize);
                    return;
                }
                SoundSize += RecordHead::Bytes + Head->Size;
                bEndsWithStop = Head->Is("STOP");
            }
            if (!bEndsWithStop || SoundSize != FileSize)
            {
                Problem = "is cut off";
            }
            else if (Ticks.IsEmpty())
            {
                Problem = "has no frames";
            }
        }

        // Check the payload that follows Head, and learn what it says. Return false if it is damaged.
        bool SurveyRecord(const RecordHead& Head)
        {
            constexpr std::uint32_t MostBytes = std::uint32_t{64} << 20;  // a full block of 100,000 members
            if (!Head.Is("TYPE") && !Head.Is("LOCL") && !Head.IsNeededLater())
            {
                return CheckPayloadInPieces(Head);
            }
            if (Head.Size > MostBytes)
            {
                return false;
            }
            Buffer.resize(std::max<std::size_t>(Buffer.size(), Head.Size));
            return ReadPayload(Head) && Learn(Head);
        }

        // Take the type, local state or ticks from the record that was just read. Return false if it is malformed.
        bool Learn(const RecordHead& Head)
        {
            if (Head.Is("TYPE"))
            {
                const std::shared_ptr<const Layout> Type = ParseType(Payload(Head));
                if (Type)
                {
                    Table.AddType(Type);
                }
                return Type != nullptr;
            }
            if (Head.Is("LOCL"))
            {
                const std::optional<LocalMark> Mark = ParseLocal(Payload(Head), Table);
                if (Mark)
                {
                    Table.AddLocal(*Mark);
                }
                return Mark.has_value();
            }
            if (Head.Is("SUMS"))
            {
                if (!ParseBlock(Head))
                {
                    return false;
                }
                for (std::size_t Index = 0; Index < Block.MomentCount; ++Index)
                {
                    Ticks.Add(Block.Moments[Index].Tick);
                }
            }
            return true;
        }

        // Make Block the SUMS record that was just read. Return false if it is malformed or has unknown columns.
        bool ParseBlock(const RecordHead& Head)
        {
            return Block.Parse(Payload(Head), Version) && Block.ColumnCount <= Table.ColumnCount;
        }

        // Return the head of the record at Offset, or nothing if it is damaged. Its payload is next to be read.
        std::optional<RecordHead> ReadHead(std::uint64_t Offset)
        {
            if (Offset != StreamOffset)  // seeking empties the stream's buffer
            {
                Stream.seekg(static_cast<std::streamoff>(Offset));
                StreamOffset = Offset;
            }
            std::array<char, RecordHead::Bytes> Bytes{};
            const bool bWasRead = Read(Bytes.data(), Bytes.size());
            ByteReader In({Bytes.data(), Bytes.size()});
            const RecordHead Head{In.Take<std::uint32_t>(), In.Take<std::uint32_t>(), In.Take<std::uint32_t>()};
            const bool bIsSound = bWasRead && In.Take<std::uint32_t>() == Crc32({Bytes.data(), Bytes.size() - 4});
            return bIsSound ? std::optional<RecordHead>(Head) : std::nullopt;
        }

        // Read the payload that follows Head into the buffer. Return false if it does not fit, or is damaged.
        bool ReadPayload(const RecordHead& Head)
        {
            return Head.Size <= Buffer.size() && Read(Buffer.data(), Head.Size) && Crc32(Payload(Head)) == Head.Crc;
        }

        // Return whether the payload that follows Head is undamaged. It may be far larger than the buffer.
        bool CheckPayloadInPieces(const RecordHead& Head)
        {
            std::uint32_t Crc = 0;
            for (std::size_t Left = Head.Size; Left != 0;)
            {
                const std::size_t Size = std::min<std::size_t>(Left, Buffer.size());
                if (!Read(Buffer.data(), Size))
                {
                    return false;
                }
                Crc = Crc32({Buffer.data(), Size}, Crc);
                Left -= Size;
            }
            return Crc == Head.Crc;
        }

        // Return the payload that ReadPayload has read for Head.
        std::string_view Payload(const RecordHead& Head) const
        {
            return {Buffer.data(), Head.Size};
        }

        // Read the next Size bytes into Out, and return whether there were so many.
        bool Read(char* Out, std::size_t Size)
        {
            StreamOffset += Size;
            return Stream.read(Out, static_cast<std::streamsize>(Size)).good();
        }

        std::ifstream Stream;
        std::uint64_t StreamOffset = 0;
        std::uint64_t FileSize = 0;
        std::uint64_t SoundSize = FirstRecord;  // where the last good record ends
        std::uint32_t Version = 0;
        std::string Buffer = std::string(std::size_t{1} << 16, '\0');
    };

    // Steps through the moments of a ReferenceFile in the order in which they were recorded, and can go back.
    class ReferenceCursor
    {
    public:
        // A place to come back to.
        struct Position
        {
            std::uint64_t Offset = ReferenceFile::FirstRecord;  // from which to look for its block
            std::size_t Index = 0;  // of the moment in that block
            Breaks Recent;  // those that the file has told of so far, and that may still matter
        };

        Position Here;

        // Start at the first moment of InFile, which must outlive the cursor.
        explicit ReferenceCursor(ReferenceFile& InFile)
            : File(InFile)
        {
        }

        // Return the moment that is Here, or null at the end of the file. It is good until the cursor moves.
        const SumsBlock::Moment* Current()
        {
            while (LoadBlock())
            {
                if (Here.Index < File.Block.MomentCount)
                {
                    return &File.Block.Moments[Here.Index];
                }
                Here = {NextOffset, 0, Here.Recent.After(File.Block)};
            }
            return nullptr;
        }

        // Step over the moments that BeginUnchanged opened, and return the next other one, or null at the end.
        const SumsBlock::Moment* SkipUnchanged()
        {
            const SumsBlock::Moment* Next = Current();
            while (Next != nullptr && Next->bIsUnchanged)
            {
                ++Here.Index;
                Next = Current();
            }
            return Next;
        }

        // Return whether the Current moment may be the first after a resync.
        bool MayFollowResync() const
        {
            return Here.Recent.Resyncs.Holds(File.Block.FirstSerial + Here.Index);
        }

        // Go back to some place before Tick: to the start of a recent block if one will do, or else of the file.
        void GoBackBefore(std::int64_t Tick)
        {
            Position Best;
            for (const Landmark& Known : Landmarks)
            {
                const bool bIsNearer = Known.Start.Offset > Best.Offset && Known.Start.Offset <= Here.Offset;
                if (bIsNearer && Known.FirstTick < Tick)
                {
                    Best = Known.Start;
                }
            }
            Here = Best;
        }

    private:
        // The start of a block that was read lately.
        struct Landmark
        {
            Position Start;
            std::int64_t FirstTick = 0;
        };

        // Have the file's Block be the one that Here lies in, and take in its breaks. Return false if there is none.
        bool LoadBlock()
        {
            if (LoadedOffset != Here.Offset)
            {
                LoadedOffset = Here.Offset;
                NextOffset = Here.Offset;
                LoadedBreaks = {};
                bHasBlock = File.ReadNextBlock(NextOffset, LoadedBreaks);
                if (bHasBlock)
                {
                    // A hash picks the slot, so that a block that is read again pushes no other out.
                    const auto Slot = static_cast<std::size_t>(Mix(Here.Offset) >> 32) % Landmarks.size();
                    Landmarks[Slot] = {{Here.Offset, 0, Here.Recent}, File.Block.Moments[0].Tick};
                }
            }
            Here.Recent.Include(LoadedBreaks);
            return bHasBlock;
        }

        ReferenceFile& File;
        std::uint64_t LoadedOffset = 0;  // that of the Position whose block is loaded, or 0 for none
        std::uint64_t NextOffset = 0;  // where that block ends
        Breaks LoadedBreaks;  // those that lie between the two
        bool bHasBlock = false;  // it is false if no block was left
        std::array<Landmark, 256> Landmarks{};
    };

    // ---- 17. The replay ---------------------------------------------------------------------------------------------

    // Finds the reference's moment that goes with each of ours. Either side may have checkpoints that the other
    // lacks, skip ticks, or run ticks again. If both go back, their passes pair in order. If only the reference does,
    // its first pass counts. If only we do, each of our passes is compared with the same one.
    class MomentFinder
    {
    public:
        // Search InFile, which must outlive this object.
        explicit MomentFinder(ReferenceFile& InFile)
            : File(InFile), Cursor(InFile)
        {
        }

        // Fill Out with the reference's sums for the moment of our next Frame. Return false if it has none.
        bool Find(const Capture& Frame, FrameSums& Out)
        {
            bHasJumped = bHasJumped || Frame.Before.RewoundTo || Frame.Before.bHasResync;
            if (!(Frame.bIsUnchanged ? FindUnchanged(Frame) : FindOrdinary(Frame)))
            {
                return false;
            }
            File.Block.ReadFrame(Cursor.Here.Index++, Out);
            // Of a tick's `Move, Move`, the reference may have lost one, and nothing says which.
            return Frame.Checkpoint.empty() || !MayHaveLost(Frame.Tick);
        }

        // Return whether the reference may have lost frames of Tick, which is that of the last Find.
        bool MayHaveLost(std::int64_t Tick) const
        {
            return Cursor.Here.Recent.LostTicks.Holds(Tick);
        }

        // Return the last tick before Tick whose end the reference has, or nothing. Call it before any Find.
        std::optional<std::int64_t> TickBefore(std::int64_t Tick)
        {
            TickRange Earlier;
            for (; const SumsBlock::Moment* Next = Cursor.Current(); ++Cursor.Here.Index)
            {
                if (Next->Tick < Tick && Next->Checkpoint.empty())
                {
                    Earlier.Add(Next->Tick);
                }
            }
            Cursor.Here = {};
            return Earlier.IsEmpty() ? std::nullopt : std::optional<std::int64_t>(Earlier.Greatest);
        }

    private:
        // Move to the partner of a Frame that BeginUnchanged opened, among the next such moments. Their number
        // depends on the frame rate, so there may be none: then stay, and return false. A moment that follows
        // a resync is not paired, since the other side's could come before it.
        bool FindUnchanged(const Capture& Frame)
        {
            if (bHasJumped)
            {
                return false;
            }
            const ReferenceCursor::Position Start = Cursor.Here;
            for (; const SumsBlock::Moment* Next = Cursor.Current(); ++Cursor.Here.Index)
            {
                if (!Next->bIsUnchanged || Cursor.MayFollowResync())
                {
                    break;
                }
                if (Next->Tick == Frame.Tick && Next->Checkpoint == Frame.Checkpoint)
                {
                    return true;
                }
            }
            Cursor.Here = Start;
            return false;
        }

        // Move to the partner of any other Frame. If its tick has none, stay within that tick, and return false.
        bool FindOrdinary(const Capture& Frame)
        {
            MoveToTickOf(Frame);
            const ReferenceCursor::Position Start = Cursor.Here;
            for (; const SumsBlock::Moment* Next = Cursor.SkipUnchanged(); ++Cursor.Here.Index)
            {
                if (Next->Tick == Frame.Tick && Next->Checkpoint == Frame.Checkpoint)
                {
                    return true;
                }
                if (Next->Tick > Frame.Tick || (Next->Tick == Frame.Tick && Next->Checkpoint.empty()))
                {
                    break;
                }
            }
            Cursor.Here = Start;
            return false;
        }

        // Move to the first moment that is left of Frame's tick, or else to one of a later tick.
        void MoveToTickOf(const Capture& Frame)
        {
            const bool bTickIsOver = std::exchange(bHasJumped, false) || bLastWasEnd;
            const bool bWeGoBack = LastTick && (Frame.Tick < *LastTick || (Frame.Tick == *LastTick && bTickIsOver));
            const SumsBlock::Moment* Upcoming = Cursor.SkipUnchanged();
            const bool bWeJoinLate = !LastTick && Upcoming != nullptr && Upcoming->Tick < Frame.Tick;
            const bool bReferenceIsPastTick = Upcoming == nullptr || Upcoming->Tick > Frame.Tick;
            if (bWeJoinLate)
            {
                MoveToLastPassOf(Frame.Tick);
            }
            else if (bWeGoBack && bReferenceIsPastTick)
            {
                Cursor.GoBackBefore(Frame.Tick);
            }
            LastTick = Frame.Tick;
            bLastWasEnd = Frame.Checkpoint.empty();
            for (const auto* Next = Cursor.SkipUnchanged(); Next != nullptr && Next->Tick < Frame.Tick;
                Next = Cursor.SkipUnchanged())
            {
                ++Cursor.Here.Index;
            }
        }

        // Move to where the reference last starts to run Tick, or else to its own start. We have joined late, and
        // a server that goes back to let a client in leaves earlier passes that the client never saw.
        void MoveToLastPassOf(std::int64_t Tick)
        {
            ReferenceCursor::Position LastStart;
            bool bIsInPass = false;
            for (; const SumsBlock::Moment* Next = Cursor.SkipUnchanged(); ++Cursor.Here.Index)
            {
                if (Next->Tick == Tick && !bIsInPass)
                {
                    LastStart = Cursor.Here;
                }
                bIsInPass = Next->Tick == Tick && !Next->Checkpoint.empty();
            }
            Cursor.Here = LastStart;
        }

        ReferenceFile& File;
        ReferenceCursor Cursor;
        std::optional<std::int64_t> LastTick;  // that of our last frame, apart from those that BeginUnchanged opened
        bool bLastWasEnd = false;
        bool bHasJumped = false;  // a Rewind or a Resync has come since that frame
    };

    // Return a compared field of Type that Other lacks or has with another data type, or null if there is none.
    inline const FieldColumns* FieldWithoutPartner(const TypeColumns& Type, const TypeColumns& Other)
    {
        for (const FieldColumns& Own : Type.Fields)
        {
            const FieldColumns* Partner = Other.Find(Own.Key);
            const bool bIsSettled =
                Partner != nullptr && (!Partner->IsCompared() || Partner->Source->DataType() == Own.Source->DataType());
            if (Own.IsCompared() && !bIsSettled)
            {
                return &Own;
            }
        }
        return nullptr;
    }

    // Compares each frame with the Expect file, called the reference, until the first difference. Whatever keeps it
    // from comparing is a failure, so that it cannot pass for agreement.
    class Replay
    {
    public:
        // Open the reference that the game calls InName, which is now at Path. InTable explains our own columns.
        Replay(std::string InName, const std::filesystem::path& Path, const ColumnTable& InTable, Mailbox& InMail)
            : Name(std::move(InName)), Table(InTable), Mail(InMail), Reference(Path), Finder(Reference)
        {
            TheirSums.Columns.reserve(Reference.Table.ColumnCount);
            bIsOver = Reference.Ticks.IsEmpty();
            ReportProblem(0);
        }

        // Compare Frame, which has the sums Summed, with the reference. bKnowsItsMoment is false if frames that were
        // dropped leave in doubt which checkpoint it is. Return true if a mismatch calls for a flush.
        bool Judge(const Capture& Frame, const FrameSums& Summed, bool bKnowsItsMoment)
        {
            if (bIsOver)
            {
                return false;
            }
            HideOurLocalTypes(Frame);
            CheckNewLayouts(Frame.Tick);
            const bool bHasPartner = Finder.Find(Frame, TheirSums) && bKnowsItsMoment;
            ReportProblem(Frame.Tick);
            if (!bHasPartner)
            {
                NoteUncompared(Frame);
                return false;
            }
            // A match may start without entities, and then its first frame says nothing of the types.
            constexpr std::size_t Entities = ColumnTable::EntitiesColumn;
            const bool bBothHaveEntities = Summed.CountOf(Entities) != 0 && TheirSums.CountOf(Entities) != 0;
            if (!bHasMet || (bBothHaveEntities && !bHasMetEntities))
            {
                HideOneSidedTypes(Summed);
            }
            bHasMet = true;
            bHasMetEntities = bHasMetEntities || bBothHaveEntities;
            bIsOverdue = false;
            return Compare(Frame, Summed);
        }

        // Fail because our frame of Tick was dropped, unless the replay is over. Any thread may call this.
        void NoteDropped(std::int64_t Tick)
        {
            if (!bIsOver)
            {
                Fail(Failure::NotComparedWithReference, Tick,
                    "was not compared with frames that were dropped, from tick " + std::to_string(Tick));
            }
        }

        // Return the last tick before Tick whose end the reference has, or nothing. Call it before any frame.
        std::optional<std::int64_t> TickBefore(std::int64_t Tick)
        {
            return Finder.TickBefore(Tick);
        }

        // Return whether a whole tick has run uncompared, before the reference's start or in a gap that it admits to,
        // and no frame has been compared since. Any thread may call this.
        bool IsOverdue() const
        {
            return bIsOverdue;
        }

        // Fail if no frame was ever compared, or the last ones were not, now that our recording ends at LastTick.
        void Close(std::int64_t LastTick)
        {
            if (!bHasMet && !bIsOver)
            {
                Fail(Failure::OutsideReference, LastTick, "has no frame in common with this run: " + ItsTicks());
            }
            else if (bIsOverdue)
            {
                Fail(Failure::OutsideReference, LastTick, "has lost the ticks with which this run ends");
            }
        }

    private:
        // Compare Frame, which has the sums Summed, with TheirSums. Post a mismatch, and return whether there is one.
        bool Compare(const Capture& Frame, const FrameSums& Summed)
        {
            Comparison Both(Frame, {Table, Summed}, {Reference.Table, TheirSums});
            const std::optional<Mismatch> Found = Both.FirstDifference();
            if (const std::string Unjudged = Both.UnjudgedMember(); !Unjudged.empty())
            {
                Fail(Failure::UnlikeLocalBits, Frame.Tick,
                    "cannot judge " + Unjudged + ": its sums of that member include bits that are local");
            }
            if (Found)
            {
                Mail.PostMismatch(FoundBy::Expect, *Found);
                bIsOver = true;
            }
            return Found.has_value();
        }

        // Take note that the reference has nothing to compare Frame with, and fail if it has ended before it.
        void NoteUncompared(const Capture& Frame)
        {
            // Our first checkpoints may be ones that the reference lacks, so it has a whole tick to meet us.
            UncomparedTicks.Add(Frame.Tick);
            const bool bHasRunATick = Frame.Checkpoint.empty() || UncomparedTicks.Least != UncomparedTicks.Greatest;
            const bool bItsEndIsLost = Frame.Checkpoint.empty() && Finder.MayHaveLost(Frame.Tick);
            if ((!bHasMet && bHasRunATick) || bItsEndIsLost)
            {
                bIsOverdue = true;
            }
            if (!Frame.bIsUnchanged && Frame.Tick > Reference.Ticks.Greatest && !bHasRunPastEnd)
            {
                bHasRunPastEnd = true;
                Fail(Failure::OutsideReference, Frame.Tick, "ends before this run does: " + ItsTicks());
            }
        }

        // Make the reference's types local that the requests with Frame name, since we may never add those types.
        void HideOurLocalTypes(const Capture& Frame)
        {
            for (const LocalRequest& Request : Frame.Before.LocalRequests)
            {
                for (TypeColumns& Theirs : Reference.Table.Types)
                {
                    const std::optional<Selection> Selected = Select(*Theirs.Type, Request.Name);
                    if (Selected && Selected->bIsWholeType && Request.Bits == EveryBit)
                    {
                        Theirs.bIsLocal = true;
                    }
                }
            }
        }

        // Fail at Tick if a type that we have added since the last call has other members in the reference.
        void CheckNewLayouts(std::int64_t Tick)
        {
            for (; CheckedTypeCount < Table.Types.size(); ++CheckedTypeCount)
            {
                const TypeColumns& Ours = Table.Types[CheckedTypeCount];
                const TypeColumns* Theirs = Reference.Table.Find(Ours.Key);
                if (Theirs == nullptr || Ours.bIsLocal || Theirs->bIsLocal)
                {
                    continue;
                }
                const FieldColumns* Lone = FieldWithoutPartner(Ours, *Theirs);
                Lone = Lone != nullptr ? Lone : FieldWithoutPartner(*Theirs, Ours);
                if (Lone != nullptr)
                {
                    FailForLayout(Tick, Table.NameOf(Ours, Lone));
                }
            }
        }

        // Fail for, and leave out from now on, each type that is in use in the first frames to be compared, ours with
        // the sums Summed, and that the other side has never described. That is another build, and no desync.
        void HideOneSidedTypes(const FrameSums& Summed)
        {
            for (TypeColumns& Theirs : Reference.Table.Types)
            {
                const bool bIsInUse = !Theirs.bIsLocal && TheirSums.CountOf(Theirs.IdsColumn) != 0;
                if (bIsInUse && Table.Find(Theirs.Key) == nullptr)
                {
                    FailForLayout(Summed.Tick, Reference.Table.NameOf(Theirs, nullptr));
                    Theirs.bIsLocal = true;
                }
            }
            for (std::size_t Index = 0; Index < Table.Types.size(); ++Index)
            {
                const TypeColumns& Ours = Table.Types[Index];
                const bool bIsInUse = !Ours.bIsLocal && Summed.CountOf(Ours.IdsColumn) != 0;
                if (bIsInUse && Reference.Table.Find(Ours.Key) == nullptr)
                {
                    FailForLayout(Summed.Tick, Table.NameOf(Ours, nullptr));
                    Reference.Table.AddType(Table.Layouts[Index]);
                    Reference.Table.Types.back().bIsLocal = true;
                }
            }
        }

        // Fail at Tick if the reference has a problem that has not been told yet.
        void ReportProblem(std::int64_t Tick)
        {
            if (!Reference.Problem.empty())
            {
                Fail(Failure::BadReference, Tick, Reference.Problem);
                Reference.Problem.clear();
            }
        }

        // Fail at Tick because the two sides do not describe the type or member What alike.
        void FailForLayout(std::int64_t Tick, const std::string& What)
        {
            Fail(Failure::UnlikeLayouts, Tick, "has other layouts, so " + What + " was not compared; use one build");
        }

        // Post a failure of this Sort at Tick. Predicate ends a sentence about the reference, as "is cut off" does.
        void Fail(Failure Sort, std::int64_t Tick, const std::string& Predicate)
        {
            Mail.PostFailure(Sort, Tick, "the Expect file " + Name + " " + Predicate);
        }

        // Return words that say which ticks the reference has.
        std::string ItsTicks() const
        {
            const TickRange Ticks = Reference.Ticks;
            return "it has ticks " + std::to_string(Ticks.Least) + " to " + std::to_string(Ticks.Greatest);
        }

        const std::string Name;
        const ColumnTable& Table;
        Mailbox& Mail;
        ReferenceFile Reference;
        MomentFinder Finder;
        FrameSums TheirSums;  // of the moment that was found last
        std::size_t CheckedTypeCount = 0;
        TickRange UncomparedTicks;  // those of our frames that found no partner
        bool bHasMet = false;  // some frame has been compared
        bool bHasMetEntities = false;  // and both sides had entities in it
        bool bHasRunPastEnd = false;
        std::atomic<bool> bIsOverdue{false};
        std::atomic<bool> bIsOver{false};  // after the first difference, or if the reference has no sums
    };

    // Return a replay against the file Expect, or null if that is empty. If it is the very Path that is about to be
    // recorded to, it is first moved aside, as it would be anyway. Both are UTF-8. The rest go to the Replay.
    inline std::unique_ptr<Replay> StartReplay(
        const std::string& Expect, const std::string& Path, const ColumnTable& Table, Mailbox& Mail)
    {
        if (Expect.empty())
        {
            return nullptr;
        }
        std::filesystem::path Reference = PathFromUtf8(Expect);
        std::error_code IfEitherIsMissing;
        if (std::filesystem::equivalent(Reference, PathFromUtf8(Path), IfEitherIsMissing))
        {
            Reference = MoveAsideEarlierFile(PathFromUtf8(Path)).value_or(Reference);
        }
        return std::make_unique<Replay>(Expect, Reference, Table, Mail);
    }

    // ---- 18. The archive --------------------------------------------------------------------------------------------

    // A killed game loses the block of sums that is not yet written, and the ticks that wait for the worker.
    // Together these are at most the 30 ticks that the manual promises.
    constexpr std::int64_t TicksPerBlock = 24;
    constexpr std::size_t MostWaitingTicks = 5;

    // The worker's side of the recorder. It sums each capture, compares it, holds the last ones whole, and writes the
    // file. Only one thread at a time may work here, but any may use the public members and call HasFailedToWrite.
    class Archive
    {
        ColumnTable Table;  // first, since the replay refers to it

    public:
        Mailbox Mail;
        ChecksumBook Checksums{Mail};
        const std::unique_ptr<Replay> Expected;  // null without an Expect file

        // Start the recording at Path, and hold TicksToKeep ticks whole. Options must outlive the archive.
        Archive(const std::string& Path, std::size_t TicksToKeep, const RecorderOptions& Options)
            : Expected(StartReplay(Options.Expect, Path, Table, Mail)),
              Writer(Path, Mail),
              WholeFrames(TicksToKeep, Options, Writer)
        {
        }

        // Sum a finished capture for the file, judge it, and hold it whole, compressed if bMayCompress.
        // A mismatch starts its flush here, before later frames can push this one out.
        void AddFrame(const Capture& Frame, bool bMayCompress)
        {
            if (StartsNewBlock(Frame.Tick))
            {
                WriteBlock();
            }
            DeclareColumnsOf(Frame);
            Block.push_back(PackFrame(Frame, Table, WholeFrames.RoomToPack(Frame.PackedSize), Entities));
            NextSerial = Frame.Serial + 1;
            const bool bMustFlush = Judge(Frame, Block.back());
            const AtExit FlushEvenIfCompressThrows([&]
            {
                if (bMustFlush)
                {
                    StartFlush();
                }
            });
            WholeFrames.KeepPacked(Frame.Serial, Frame.Tick, bMayCompress);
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

        // Write the last sums and what was left undone at LastTick, close the file, and free the frames that were
        // never flushed.
        void Close(std::int64_t LastTick)
        {
            Locals.Close(LastTick);
            Checksums.Close();
            if (Expected)
            {
                Expected->Close(LastTick);
            }
            WriteBlock();
            Writer.Close();
            WholeFrames.Clear();
        }

        // Return whether a write has failed so far, or a flush has lacked a frame that alone was over the budget.
        bool HasFailedToWrite() const
        {
            return Writer.bHasFailed;
        }

    private:
        // Give columns to the types and local state that are new with Frame, and have the next write declare them.
        void DeclareColumnsOf(const Capture& Frame)
        {
            while (Table.Types.size() < Frame.RowsByType.size())
            {
                Table.AddType(Frame.RowsByType[Table.Types.size()].Type);
                Writer.Declare(TypeRecord(*Table.Layouts.back()));
            }
            Locals.Update(Frame);
        }

        // Make every comparison of Frame, which has the sums Summed. Return true if a mismatch calls for a flush.
        bool Judge(const Capture& Frame, const FrameSums& Summed)
        {
            const std::optional<MomentKey> Key = Moments.KeyOf(Frame);
            const bool bDiffersFromPast = Past.Judge(Frame, Summed, Key);
            const bool bDiffersFromReference = Expected && Expected->Judge(Frame, Summed, Key.has_value());
            const bool bDiffersFromPeer =
                Frame.Checkpoint.empty() && Checksums.Fulfil(Frame.Tick, Frame.Serial, ChecksumOf(Summed, Table));
            return bDiffersFromPast || bDiffersFromReference || bDiffersFromPeer;
        }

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
                TickRange Ticks;
                for (const FrameSums& Frame : Block)
                {
                    Ticks.Add(Frame.Tick);
                }
                Writer.AdmitFailedWrite({LossReason::SumsNotWritten, Ticks.Least, Ticks.Greatest});
            }
            Block.clear();
        }

        RecordWriter Writer;
        FrameRing WholeFrames;
        LocalNames Locals{Table, Writer, Mail};
        MomentCounter Moments;
        OwnPast Past{Table, Mail};
        std::vector<FrameSums> Block;  // the sums that are not yet written
        IdSet Entities;
        std::uint64_t NextSerial = 0;
        bool bIsFlushing = false;
    };

    // ---- 19. Jobs ---------------------------------------------------------------------------------------------------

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

    // Carries jobs from the game's thread to the archive, and used captures back. The worker's tasks own
    // it together with the recorder, so a task that runs after the recorder has gone finds it closed, not freed.
    class JobQueue : public std::enable_shared_from_this<JobQueue>
    {
    public:
        // Start the recording at Path, and hold TicksToKeep ticks whole.
        JobQueue(const std::string& Path, std::size_t TicksToKeep, RecorderOptions InOptions)
            : Options(std::move(InOptions)), Store(Path, TicksToKeep, Options)
        {
        }

        // Return the mailbox, which any thread may use.
        Mailbox& Mail()
        {
            return Store.Mail;
        }

        // Return the book of checksums, which any thread may use.
        ChecksumBook& Checksums()
        {
            return Store.Checksums;
        }

        // Return the replay against the Expect file, or null if there is none.
        Replay* Expected()
        {
            return Store.Expected.get();
        }

        // Return a capture to fill with a frame of Tick. It may be a used one, which still holds its rows.
        // Return null if the worker is too far behind, and then have the file say that the frame was dropped.
        std::unique_ptr<Capture> CaptureFor(std::int64_t Tick)
        {
            const std::lock_guard<std::mutex> Guard(QueueLock);
            if (!HasRoomFor(Tick))
            {
                Store.Mail.PostLoss({LossReason::SlowWorker, Tick, Tick}, bDroppedLastFrame);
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
            if (!Options.Worker || bIsClosing)
            {
                Drain();
                return;
            }
            UnscheduleIfItThrows([this]
            {
                Options.Worker([Self = shared_from_this()]
                {
                    Self->Drain();
                });
            });
        }

        // Do every waiting job, and finish any flush, on the calling thread. After Close, this does nothing.
        void Drain()
        {
            const std::lock_guard<std::mutex> Guard(WorkLock);
            if (!bIsClosed)
            {
                UnscheduleIfItThrows([this]
                {
                    RunUntilIdle();
                });
            }
        }

        // Stop calling the game's Worker, which may have gone, and its Compress, which must not throw in a destructor.
        void StartClosing()
        {
            bIsClosing = true;
        }

        // Do all the remaining work on the calling thread, and close the file, whose last frame was of LastTick.
        void Close(std::int64_t LastTick)
        {
            const std::lock_guard<std::mutex> Guard(WorkLock);
            RunUntilIdle();
            bIsClosed = true;
            Store.Close(LastTick);
        }

        // Return whether anything could not be written so far. It does not wait for the worker.
        bool HasFailedToWrite() const
        {
            return Store.HasFailedToWrite();
        }

    private:
        // Call Work, which runs some of the game's code. If that throws, let the next Schedule start a new task,
        // since none is left to drain the queue.
        template <typename Function>
        void UnscheduleIfItThrows(const Function& Work)
        {
            bool bHasReturned = false;
            const AtExit Unschedule([&]
            {
                if (!bHasReturned)
                {
                    const std::lock_guard<std::mutex> Guard(QueueLock);
                    bIsScheduled = false;
                }
            });
            Work();
            bHasReturned = true;
        }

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
                const Capture& Frame = *Queued->Frame;
                WaitingBytes += sizeof(Capture) + std::max<std::size_t>(Frame.PackedSize, Frame.StructsSize);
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

        // Remove and return the oldest job, or nothing if none waits.
        std::optional<Job> TakeNextJob()
        {
            const std::lock_guard<std::mutex> Guard(QueueLock);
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
                Next.Frame->SpellOutIds();
                Store.AddFrame(*Next.Frame, !bIsClosing);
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
        std::atomic<bool> bIsClosing{false};

        // Held by whichever thread works in the archive. It is taken before QueueLock.
        std::mutex WorkLock;
        Archive Store;
        bool bIsClosed = false;

        // Guards all below. It is never held during work, so the game's thread does not wait for the disk.
        std::mutex QueueLock;
        std::deque<Job> Waiting;
        std::vector<std::unique_ptr<Capture>> SpareCaptures;
        bool bIsScheduled = false;  // a task that will drain the queue is on its way, or running
        bool bDroppedLastFrame = false;
    };

    // ---- 20. Dropped frames -----------------------------------------------------------------------------------------

    // Fails when a dropped frame has cost Expect, BeginUnchanged or Rewind a comparison, which would otherwise pass
    // for agreement. It lives on the game's thread, since the worker never sees those frames.
    class DropWatch
    {
    public:
        // Tell the replay InExpected, which may be null, of dropped frames, and post other failures to InMail.
        DropWatch(Replay* InExpected, Mailbox& InMail)
            : Expected(InExpected), Mail(InMail)
        {
        }

        // Take note that a frame of Tick, of the kind Closed, goes to the worker.
        void Kept(std::int64_t Tick, MomentKind Closed)
        {
            if (bLastWasDropped && Closed == MomentKind::Unchanged)
            {
                Fail(Failure::UnchangedNotJudged, "BeginUnchanged", Tick);
            }
            bLastWasDropped = false;
        }

        // Take note that a frame of Tick, of the kind Closed, was dropped.
        void Dropped(std::int64_t Tick, MomentKind Closed)
        {
            if (Expected != nullptr)
            {
                Expected->NoteDropped(Tick);
            }
            if (Closed == MomentKind::Unchanged)
            {
                Fail(Failure::UnchangedNotJudged, "BeginUnchanged", Tick);
            }
            else if (RewoundTicks.Holds(Tick))
            {
                Fail(Failure::RewindNotJudged, "Rewind", Tick);
            }
            LastDroppedTick = std::max<std::int64_t>(LastDroppedTick, Tick);
            bLastWasDropped = true;
        }

        // Take note that the game has gone back from FromTick to the end of ToTick.
        void Rewind(std::int64_t FromTick, std::int64_t ToTick)
        {
            const bool bEarlierPassHasGap = LastDroppedTick > ToTick;
            if (bEarlierPassHasGap)
            {
                Fail(Failure::RewindNotJudged, "Rewind", LastDroppedTick);
            }
            RewoundTicks.Include({ToTick, FromTick});
            bLastWasDropped = false;
        }

        // Take note that the state was replaced, so that no later frame is compared with those so far.
        void Resync()
        {
            LastDroppedTick = INT64_MIN;
            RewoundTicks = {};
            bLastWasDropped = false;
        }

    private:
        // Post a failure of this Sort, which says that the recorder's Call could not judge Tick.
        void Fail(Failure Sort, const std::string& Call, std::int64_t Tick)
        {
            Mail.PostUnjudged(Sort, Call, Tick, "a frame that it needs was dropped");
        }

        Replay* const Expected;
        Mailbox& Mail;
        std::int64_t LastDroppedTick = INT64_MIN;
        TickRange RewoundTicks;  // those that run again
        bool bLastWasDropped = false;
    };

    // ---- 21. The trap -----------------------------------------------------------------------------------------------

    // The value that RecorderOptions::Trap names, and the tick in which to watch it.
    struct TrapTarget
    {
        std::int64_t Tick = 0;
        std::int32_t Id = 0;
        std::string Member;
    };

    // Take a Number and the colon after it from the front of Text. Return false if they are not there.
    template <typename T>
    bool TakeNumberAndColon(std::string_view& Text, T& Number)
    {
        const std::string Digits(Text.substr(0, Text.find(':')));
        if (Digits.size() == Text.size())
        {
            return false;
        }
        Text.remove_prefix(Digits.size() + 1);
        const char* DigitsEnd = Digits.data() + Digits.size();
        const std::from_chars_result Parsed = std::from_chars(Digits.data(), DigitsEnd, Number);
        return Parsed.ec == std::errc{} && Parsed.ptr == DigitsEnd;
    }

    // Return the target that Text names, as "249:37:Vitals.Health" does, or nothing if it has another form.
    // Spaces and quotes around it, as pasting may leave them, do not matter.
    inline std::optional<TrapTarget> ParseTrap(std::string_view Text)
    {
        constexpr std::string_view Wrapping = " \t\r\n\"'";
        Text = Text.substr(0, Text.find_last_not_of(Wrapping) + 1);
        Text.remove_prefix(std::min<std::size_t>(Text.find_first_not_of(Wrapping), Text.size()));
        TrapTarget Target;
        if (!TakeNumberAndColon(Text, Target.Tick) || !TakeNumberAndColon(Text, Target.Id) || Text.empty())
        {
            return std::nullopt;
        }
        Target.Member = Text;
        return Target;
    }

    // Where a member lies in the structs of one type.
    struct MemberPlace
    {
        std::size_t TypeIndex = 0;
        std::size_t Offset = 0;
        std::size_t Size = 0;
    };

    // Return where the member Name lies among these Layouts, or nothing if none has it. A nested struct is taken whole.
    // If several types have it, the one that mbsnap shows under that name is preferred.
    inline std::optional<MemberPlace> PlaceOf(const std::string& Name, const LayoutList& Layouts)
    {
        std::optional<MemberPlace> Place;
        for (std::size_t Index = 0; Index < Layouts.size(); ++Index)
        {
            const Layout& Type = *Layouts[Index];
            const std::optional<Selection> Selected = Select(Type, Name);
            if (!Selected || Selected->Fields.empty() || !Type.IsOfEntities())
            {
                continue;
            }
            std::size_t Start = Type.Size;
            std::size_t Stop = 0;
            for (const std::size_t FieldIndex : Selected->Fields)
            {
                const Field& Part = Type.Fields[FieldIndex];
                Start = std::min<std::size_t>(Start, Part.Offset);
                Stop = std::max<std::size_t>(Stop, Part.Offset + Part.Size);
            }
            if (!Place || LiesWithin(Name, ShownName(Type, Layouts)))
            {
                Place = MemberPlace{Index, Start, Stop - Start};
            }
        }
        return Place;
    }

    // Tells the game where one value lies, from the end of the tick before its target's to the end of that tick.
    // It lives on the game's thread, and sees dropped frames too, since a debugger makes any worker late.
    class ValueTrap
    {
    public:
        // Set the trap that InText names, unless that is empty. Give addresses to OnTrap, and failures to InMail.
        // The replay Expected, which may be null, knows which tick comes before the target's.
        ValueTrap(
            std::string InText, std::function<void(const void*, std::size_t)> OnTrap, Replay* Expected, Mailbox& InMail)
            : Text(std::move(InText)), Notify(std::move(OnTrap)), Mail(InMail)
        {
            if (Text.empty())
            {
                return;
            }
            const std::optional<TrapTarget> Parsed = ParseTrap(Text);
            if (!Parsed || Parsed->Id == NoId)
            {
                Fail(Parsed ? "names no entity, since -1 is no id" : "is not like 249:37:Vitals.Health");
                return;
            }
            Target = *Parsed;
            bIsSet = true;
            ReferenceTickBefore = Expected == nullptr ? std::nullopt : Expected->TickBefore(Target.Tick);
        }

        // Take note that the game begins a frame of Tick, which is of the kind Opened.
        void Begin(std::int64_t Tick, MomentKind Opened)
        {
            if (!bIsSet)
            {
                return;
            }
            const bool bIsEnd = Opened == MomentKind::TickEnd;
            const bool bIsUnchanged = Opened == MomentKind::Unchanged;
            if (!bIsUnchanged)
            {
                FollowTicks(Tick, bIsEnd);
            }
            bIsLastFrame = bIsEnd && Tick == Target.Tick;
            bIsLate = !bIsUnchanged && Tick == Target.Tick;
            bIsLooking = !bIsOver && (Watched != nullptr || Tick == Target.Tick || (bIsEnd && IsTickBefore(Tick)));
        }

        // Look for the value among Count structs of the type at TypeIndex in Layouts, which the game adds with these
        // Ids. They start at Column, and if bIsShared, they all are the one struct there.
        void Add(const LayoutList& Layouts, std::size_t TypeIndex, const std::int32_t* Ids, const void* Column,
            std::size_t Count, bool bIsShared)
        {
            if (!bIsLooking || Column == nullptr)
            {
                return;
            }
            FindPlace(Layouts);
            if (!Place || Place->TypeIndex != TypeIndex)
            {
                return;
            }
            const auto Row = static_cast<std::size_t>(std::find(Ids, Ids + Count, Target.Id) - Ids);
            if (Row < Count)
            {
                const std::size_t StructOffset = bIsShared ? 0 : Row * Layouts[TypeIndex]->Size;
                Found(static_cast<const char*>(Column) + StructOffset + Place->Offset, Place->Size);
            }
        }

        // Take note that the game ends its frame. Fail at once if its Layouts have the type but not the member.
        void End(const LayoutList& Layouts)
        {
            if (!bIsSet)
            {
                return;
            }
            bIsLooking = false;
            FindPlace(Layouts);
            if (!Place && bKnowsType)
            {
                Fail(NoSuchMember);
            }
            if (std::exchange(bIsLastFrame, false))
            {
                Finish();
            }
        }

        // Take note that the state was replaced by that of Tick. Stop watching, unless the target's tick comes next:
        // a desync often starts right after a resync, and a state that is restored in place keeps its address.
        void Jump(std::int64_t Tick)
        {
            bIsOver = bIsOver && Tick >= Target.Tick;
            if (!IsTickBefore(Tick))
            {
                Release();
            }
        }

        // Stop watching, since the recorder goes, and fail if the trap has never fired.
        void Close()
        {
            Release();
            if (bIsSet && !bHasFired)
            {
                Fail(Place ? "never fired: the recording ended before its tick" : NoSuchMember);
            }
        }

    private:
        static constexpr const char* NoSuchMember = "names no member of an entity";

        // Measure the step from the last tick to Tick, and finish or start a pass through the target's tick.
        void FollowTicks(std::int64_t Tick, bool bIsEnd)
        {
            if (LastTick && Tick > *LastTick)
            {
                // One long step is more likely a jump than the game's pace.
                const std::uint64_t NewStep = Distance(*LastTick, Tick);
                UsualStep = std::min<std::uint64_t>(NewStep, LastStep);
                LastStep = NewStep;
            }
            if (!LastTick && Tick > Target.Tick)
            {
                Fail("never fired: the recording starts after its tick");
            }
            LastTick = Tick;
            if (Tick > Target.Tick)
            {
                Finish();
            }
            else if (Tick < Target.Tick || !bIsEnd)
            {
                bIsOver = false;
            }
        }

        // Return whether Tick is the last one to be recorded before the target's, as far as that can be known yet.
        bool IsTickBefore(std::int64_t Tick) const
        {
            const bool bReferenceSaysSo = ReferenceTickBefore && Tick >= *ReferenceTickBefore;
            return Tick < Target.Tick && (bReferenceSaysSo || Distance(Tick, Target.Tick) <= UsualStep);
        }

        // Return how many ticks lie from Earlier to Later. That may be more than a signed number holds.
        static std::uint64_t Distance(std::int64_t Earlier, std::int64_t Later)
        {
            return static_cast<std::uint64_t>(Later) - static_cast<std::uint64_t>(Earlier);
        }

        // Look up the target's member again, if the game has added to its Layouts since the last time.
        void FindPlace(const LayoutList& Layouts)
        {
            if (TypesSeen == Layouts.size())
            {
                return;
            }
            Place = PlaceOf(Target.Member, Layouts);
            for (; TypesSeen < Layouts.size(); ++TypesSeen)
            {
                bKnowsType = bKnowsType || Select(*Layouts[TypesSeen], Target.Member).has_value();
            }
        }

        // Act on having found the value, of Size bytes, at Address in the open frame.
        void Found(const void* Address, std::size_t Size)
        {
            bIsLooking = false;
            if (bIsLastFrame)
            {
                if (Watched != nullptr && Watched != Address)
                {
                    Remark("missed any writes after its value moved; a checkpoint after the move would follow it");
                }
                Finish();
            }
            else if (Watched != Address)
            {
                if (Watched == nullptr && bIsLate)
                {
                    Remark("missed any writes before a checkpoint, since its value was not in the tick before");
                }
                Watched = Address;
                bHasFired = true;
                Tell(Address, Size);
            }
        }

        // End this pass through the target's tick, unless it is over, and say so if nothing was watched in it.
        void Finish()
        {
            if (std::exchange(bIsOver, true))
            {
                return;
            }
            if (!bHasFired)
            {
                Fail(Place ? "never fired: that entity's member was not added at the end of the tick before"
                           : NoSuchMember);
            }
            else if (Watched == nullptr)
            {
                Remark("missed a pass of its tick; after Rewind, record the end of the restored tick again");
            }
            Release();
        }

        // Tell the game to stop watching, if it is.
        void Release()
        {
            if (std::exchange(Watched, nullptr) != nullptr)
            {
                Tell(nullptr, 0);
            }
        }

        // Give Address and Size to the game's OnTrap, or else to MbsnapTrap.
        void Tell(const void* Address, std::size_t Size) const
        {
            if (Notify)
            {
                Notify(Address, Size);
                return;
            }
            // No optimiser can inline a call through a volatile pointer, or change how its arguments are passed.
            const auto volatile StopHere = &MbsnapTrap;
            StopHere(Address, Size);
        }

        // Post a failure. Predicate ends a sentence about the trap, as "never fired" does.
        void Fail(const std::string& Predicate)
        {
            Mail.PostFailure(Failure::BadTrap, Target.Tick, "the trap " + Text + " " + Predicate);
        }

        // Post a note. Predicate ends a sentence about the trap, as "missed a pass" does.
        void Remark(const std::string& Predicate)
        {
            Mail.PostNote(Target.Tick, "the trap " + Text + " " + Predicate);
        }

        const std::string Text;
        const std::function<void(const void*, std::size_t)> Notify;
        Mailbox& Mail;
        TrapTarget Target;
        bool bIsSet = false;

        std::optional<MemberPlace> Place;
        std::size_t TypesSeen = 0;
        bool bKnowsType = false;

        // A game may record only every few ticks.
        std::optional<std::int64_t> ReferenceTickBefore;
        std::optional<std::int64_t> LastTick;
        std::uint64_t LastStep = UINT64_MAX;
        std::uint64_t UsualStep = 1;

        const void* Watched = nullptr;
        bool bIsLooking = false;  // the open frame may still show where the value is
        bool bIsLate = false;  // the open frame comes after some of the target tick's work
        bool bIsLastFrame = false;  // it is the end of the target's tick
        bool bIsOver = false;  // this pass through the target's tick has ended
        bool bHasFired = false;
    };
}

// Keep Address and Size where a debugger can see them. No other function stores to these, so no linker can merge this
// one with another, which would make a breakpoint here stop for the wrong calls.
extern "C"
#ifdef __GNUC__
    __attribute__((used))  // so that it keeps its name under link-time optimisation
#endif
    inline void
    MbsnapTrap(const void* Address, std::size_t Size)
{
    [[maybe_unused]] static const void* volatile TrappedAddress = nullptr;
    [[maybe_unused]] static volatile std::size_t TrappedSize = 0;
    TrappedAddress = Address;
    TrappedSize = Size;
}

namespace Mbsnap
{
    // ---- 22. The interface's own functions --------------------------------------------------------------------------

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

    // Return a member that is a container of Size bytes, and is recorded as a list for each of its items' Members.
    // The field Name._Num comes first and counts the items, by which mbsnap puts them together again. Any of Members
    // that is not a number or a bool within the item gets no Reader, and so AddType leaves it out and says so.
    inline Member Member::ListOfStructs(const std::string& Name, std::size_t ItemSize,
        const std::vector<Member>& Members, std::size_t Offset, std::size_t Size, const Reader& Read)
    {
        Member Container = List(Name + "._Num", Kind::Int32, Offset, Size, ItemSize != 0 ? Read : nullptr);
        Container.Fields.front().InItems.ItemSize = Detail::Size32(ItemSize);
        for (const Detail::Field& Inner : Member(Name, Members, 0).Fields)
        {
            const bool bLiesInside = Inner.Offset <= ItemSize && Inner.Size <= ItemSize - Inner.Offset;
            const bool bCanBePicked = Inner.StoredAs == Detail::Form::Value && bLiesInside;
            Container.Fields.push_back({Inner.Name, Detail::Form::List, Inner.ItemKind, Offset, Size, Detail::AllBits,
                bCanBePicked ? Read : nullptr, {Detail::Size32(ItemSize), Inner.Offset, Inner.Mask}});
        }
        return Container;
    }

    // Return a member of Size bytes that is recorded as the UTF-8 text that Read appends.
    inline Member Member::Text(std::string Name, std::size_t Offset, std::size_t Size, Reader Read)
    {
        return {std::move(Name), Detail::Form::Text, Kind::UInt8, Offset, Size, std::move(Read)};
    }

    // Return a member that only keeps the Size bytes at Offset from being recorded as undescribed.
    inline Member Member::Skip(std::size_t Offset, std::size_t Size)
    {
        return Skip({}, Offset, Size);
    }

    // Return a member that only keeps the Size bytes at Offset from being recorded. Its Name is not recorded either.
    inline Member Member::Skip(std::string Name, std::size_t Offset, std::size_t Size)
    {
        return {std::move(Name), Detail::Form::Skipped, Kind::UInt8, Offset, Size, nullptr};
    }

    // Start the recording at Path. The file and the frames of the last TicksToKeep ticks belong to the job queue.
    inline FlightRecorder::FlightRecorder(const std::string& Path, std::size_t TicksToKeep, RecorderOptions Options)
        : SinceLastFrame(std::make_unique<Detail::Prelude>()),
          OnMismatch(std::exchange(Options.OnMismatch, nullptr)),
          bKeepsUndescribed(Options.KeepUndescribed)
    {
        // The queue may die on the worker's thread, so it gets neither of the functions that belong to the game's.
        auto OnTrap = std::exchange(Options.OnTrap, nullptr);
        const std::string TrapText = Options.Trap;
        Jobs = std::make_shared<Detail::JobQueue>(Path, TicksToKeep, std::move(Options));
        Trap = std::make_unique<Detail::ValueTrap>(TrapText, std::move(OnTrap), Jobs->Expected(), Jobs->Mail());
        Drops = std::make_unique<Detail::DropWatch>(Jobs->Expected(), Jobs->Mail());
    }

    // End an open frame and finish the file on this thread, because the game's worker may have gone by now.
    inline FlightRecorder::~FlightRecorder()
    {
        Jobs->StartClosing();
        CloseMoment();
        Wait();
        Trap->Close();
        Jobs->Close(LatestTick);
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
        NewType.AddUndescribedFields(bKeepsUndescribed ? Detail::Form::Undescribed : Detail::Form::OnlySummed);
        return AddLayout(std::move(NewType));
    }

    // Describe a tag as a struct of no bytes, so that only the ids of its entities are recorded, and return its type.
    inline FlightRecorder::Type FlightRecorder::AddTag(const std::string& Name)
    {
        return AddType(Name, 0, {});
    }

    // Make all of the type or member Name local, from the next frame that is ended.
    inline void FlightRecorder::SetLocal(const std::string& Name)
    {
        SetLocal(Name, Detail::EveryBit);
    }

    // Make these Bits of the member Name local, from the next frame that is ended. The worker looks up the name.
    inline void FlightRecorder::SetLocal(const std::string& Name, std::uint64_t Bits)
    {
        SinceLastFrame->LocalRequests.push_back({Name, Bits});
    }

    // End any open frame, and open that of Tick and Checkpoint.
    inline void FlightRecorder::Begin(std::int64_t Tick, const std::string& Checkpoint)
    {
        const std::string Name = Checkpoint.c_str();  // in the file, a zero ends the name
        OpenMoment(Tick, Name, Name.empty() ? Detail::MomentKind::TickEnd : Detail::MomentKind::Checkpoint);
    }

    // End any open frame, and open a Checkpoint of Tick that must equal the frame before it. An empty name would
    // stand for the tick's end, so it is replaced.
    inline void FlightRecorder::BeginUnchanged(std::int64_t Tick, const std::string& Checkpoint)
    {
        const std::string Name = Checkpoint.c_str();
        OpenMoment(Tick, Name.empty() ? "Unchanged" : Name, Detail::MomentKind::Unchanged);
    }

    // Copy Count ids, and as many structs of the type Which from Column, into the open frame.
    inline void FlightRecorder::Add(Type Which, const std::int32_t* Ids, const void* Column, std::size_t Count)
    {
        AddRows(Which, Ids, Column, Count, false);
    }

    // Copy Count ids into the open frame, all with the one struct at Value. It is read once, and then repeated.
    inline void FlightRecorder::AddShared(Type Which, const std::int32_t* Ids, const void* Value, std::size_t Count)
    {
        AddRows(Which, Ids, Value, Count, true);
    }

    // Copy the Size bytes at Data into the open frame, as the only row of a type that has the blob's Name.
    inline void FlightRecorder::AddBlob(const std::string& Name, const void* Data, std::size_t Size)
    {
        const Detail::BlobView Blob{static_cast<const char*>(Data), Size};
        const std::int32_t Id = 0;
        Add(BlobType(Name), &Id, &Blob, 1);
    }

    // Hand the open frame to the worker, if there is one, and tell the game of the mismatches found so far.
    inline void FlightRecorder::End()
    {
        CloseMoment();
        DeliverMismatches();
    }

    // Return the checksum of the latest pass of Tick, or nothing if it is not ready or not kept.
    inline std::optional<std::uint64_t> FlightRecorder::Checksum(std::int64_t Tick) const
    {
        return Jobs->Checksums().Find(Tick);
    }

    // Have TheirSum of Tick judged, and flush if it is the first mismatch. An open frame stays open, and OnMismatch
    // then waits for its end.
    inline void FlightRecorder::Check(std::int64_t Tick, std::uint64_t TheirSum)
    {
        if (Jobs->Checksums().Check(Tick, TheirSum))
        {
            Jobs->Post({Detail::JobKind::Flush, nullptr});
            Jobs->Schedule();
        }
        DeliverMismatches();
    }

    // End any open frame, and record that the server's state of Tick has replaced ours.
    inline void FlightRecorder::Resync(std::int64_t Tick)
    {
        CloseMoment();
        Jobs->Mail().PostVitalRecord(Detail::JumpRecord("SYNC", NextSerial, Tick));
        Jobs->Checksums().Resync(Tick);
        SinceLastFrame->bHasResync = true;
        Drops->Resync();
        Trap->Jump(Tick);
    }

    // End any open frame, and record that our own state of the end of Tick has been restored.
    inline void FlightRecorder::Rewind(std::int64_t Tick)
    {
        CloseMoment();
        Jobs->Mail().PostVitalRecord(Detail::JumpRecord("RWND", NextSerial, Tick));
        Jobs->Checksums().ForgetAfter(Tick, false);
        SinceLastFrame->RewoundTo = Tick;
        Drops->Rewind(LatestTick, Tick);
        Trap->Jump(Tick);
    }

    // Record this peer's Value for Name. It reaches the file with a later write of sums or frames.
    inline void FlightRecorder::Fact(const std::string& Name, const std::string& Value)
    {
        Jobs->Mail().PostRecord(LatestTick, Detail::FactRecord(Name, Value));
    }

    // Record a Player's Command in Tick. It reaches the file with a later write of sums or frames.
    inline void FlightRecorder::Input(std::int64_t Tick, std::int32_t Player, const std::string& Command)
    {
        Jobs->Mail().PostRecord(Tick, Detail::InputRecord(NextSerial, Tick, Player, Command));
    }

    // Record the game's Text about Tick. It reaches the file with a later write of sums or frames.
    inline void FlightRecorder::Note(std::int64_t Tick, const std::string& Text)
    {
        Jobs->Mail().PostNote(Tick, Text);
    }

    // End any open frame, and ask for the held frames to be written. Return false if any write has failed so far.
    inline bool FlightRecorder::Flush()
    {
        CloseMoment();
        Jobs->Post({Detail::JobKind::Flush, nullptr});
        Jobs->Schedule();
        DeliverMismatches();
        return !Jobs->HasFailedToWrite();
    }

    // Return once every ended frame is summed and judged, and every flush is written. What the worker has not begun
    // is done here.
    inline void FlightRecorder::Wait()
    {
        Jobs->Drain();
        DeliverMismatches();
    }

    // Return whether the disk or anything else has kept the recorder from its job, as far as the worker has got.
    inline bool FlightRecorder::HasFailed() const
    {
        const Detail::Replay* Expected = Jobs->Expected();
        return Jobs->HasFailedToWrite() || Jobs->Mail().HasFailure() || (Expected != nullptr && Expected->IsOverdue());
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

    // End any open frame, and open that of Tick and Checkpoint, which is of the kind Opened.
    // If the worker is too far behind, the frame is dropped, and so each Add copies nothing until the next Begin.
    inline void FlightRecorder::OpenMoment(std::int64_t Tick, const std::string& Checkpoint, Detail::MomentKind Opened)
    {
        // The game is about to add its state, so OnMismatch may run here only for a game that never calls End.
        if (OpenKind)
        {
            End();
            CloseMoment();  // OnMismatch may have left a frame of its own open
        }
        LatestTick = Tick;
        ExceptionsAtBegin = std::uncaught_exceptions();
        OpenKind = Opened;
        const bool bIsUnchanged = Opened == Detail::MomentKind::Unchanged;
        if (!bIsUnchanged)
        {
            Jobs->Checksums().ForgetAfter(Tick, Opened == Detail::MomentKind::TickEnd);
        }
        OpenFrame = Jobs->CaptureFor(Tick);
        if (OpenFrame)
        {
            OpenFrame->Restart(Tick, Checkpoint, bIsUnchanged);
        }
        Trap->Begin(Tick, Opened);
    }

    // Copy Count Ids into the open frame, with as many structs of the type Which from Values, or all with that one if
    // bIsShared. Do nothing if there is no sound frame, nothing to add, no such type, or nothing for Readers to read.
    inline void FlightRecorder::AddRows(
        Type Which, const std::int32_t* Ids, const void* Values, std::size_t Count, bool bIsShared)
    {
        const auto Index = static_cast<std::size_t>(Which);
        Trap->Add(Layouts, Index, Ids, Values, Count, bIsShared);
        if (!OpenFrame || bIsHalfAdded || Count == 0 || Index >= Layouts.size())
        {
            return;
        }
        if (Values == nullptr && !Layouts[Index]->FieldsWithReaders.empty())
        {
            return;
        }
        OpenFrame->CoverTypes(Layouts);
        bIsHalfAdded = true;  // and so it stays, if a Reader throws
        const Detail::IdRun Run = OpenFrame->AllIds.Keep(Ids, Count);
        OpenFrame->RowsByType[Index].Add(Run, static_cast<const char*>(Values), bIsShared);
        bIsHalfAdded = false;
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
            Jobs->Mail().PostLoss({Detail::LossReason::Interrupted, Frame->Tick, Frame->Tick}, false);
            return nullptr;
        }
        Frame->Finish(Layouts);
        return Frame;
    }

    // End the moment that Begin has opened, if any: hand its frame to the worker, or tell all who wait for it that it
    // was dropped.
    inline void FlightRecorder::CloseMoment()
    {
        const std::optional<Detail::MomentKind> Closed = std::exchange(OpenKind, std::nullopt);
        if (!Closed)
        {
            return;
        }
        std::unique_ptr<Detail::Capture> Frame = TakeOpenFrame();
        if (Closed == Detail::MomentKind::TickEnd)
        {
            Jobs->Checksums().Promise(LatestTick, Frame ? std::optional<std::uint64_t>(NextSerial) : std::nullopt);
        }
        if (Frame)
        {
            Drops->Kept(LatestTick, *Closed);
            Frame->Serial = NextSerial++;
            Frame->Before = std::exchange(*SinceLastFrame, {});
            Jobs->Post({Detail::JobKind::AddFrame, std::move(Frame)});
        }
        else
        {
            Drops->Dropped(LatestTick, *Closed);
            SinceLastFrame->LostTick = LatestTick;
        }
        Trap->End(Layouts);
        Jobs->Schedule();  // after a dropped frame too, in case the queue is full because the game's Worker threw
    }

    // Call OnMismatch for each mismatch that the game has not heard of. Within a frame they wait, since the game may
    // answer by replacing its state. So does one that OnMismatch itself brings to light, until that has returned.
    inline void FlightRecorder::DeliverMismatches()
    {
        if (OpenKind || bIsDelivering)
        {
            return;
        }
        bIsDelivering = true;
        const Detail::AtExit Done([this]
        {
            bIsDelivering = false;
        });
        while (const std::optional<Mismatch> At = Jobs->Mail().TakeMismatch())
        {
            if (OnMismatch)
            {
                OnMismatch(*At);
            }
        }
    }
}

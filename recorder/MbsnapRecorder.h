// A flight recorder for lockstep games: checksums of every member for the whole match, and the
// last frames whole. `mbsnap timeline` compares two recordings. See docs/capturing.md.
// C++17 and its standard library, on little-endian machines. Call it from one thread.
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

namespace Mbsnap
{
    // The numbers of these enums are stored in files.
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

    enum class Compression : std::uint8_t
    {
        None,
        Lz4Block,
        Zlib,
        Zstd
    };

    namespace Detail
    {
        enum class Form : std::uint8_t
        {
            Value,
            Handle,
            List,
            Text,
            Undescribed,
            Blob
        };

        constexpr std::size_t SizeOf(Kind Of)
        {
            constexpr std::array<std::size_t, 11> Sizes{1, 1, 1, 2, 2, 4, 4, 8, 8, 4, 8};
            return Sizes[static_cast<std::size_t>(Of)];
        }
    }

    // For a Member::Reader.
    template <typename T>
    void Append(std::string& Out, const T* Items, std::size_t Count = 1)
    {
        static_assert(std::is_trivially_copyable_v<T>);
        Out.append(reinterpret_cast<const char*>(Items), Count * sizeof(T));
    }

    class Member
    {
    public:
        // Appends what the member at this address holds. It is called from Add.
        using Reader = std::function<void(const void* Address, std::string& Out)>;

        Member(std::string InName, Kind InKind, std::size_t InOffset)
            : Name(std::move(InName)), Of(InKind), Offset(InOffset), Size(Detail::SizeOf(InKind))
        {
        }

        // A nested struct. Its members' offsets count from its own start.
        Member(std::string InName, std::vector<Member> InMembers, std::size_t InOffset)
            : Name(std::move(InName)), Offset(InOffset), Nested(std::move(InMembers))
        {
        }

        // A bool in a bit field.
        static Member Bit(std::string InName, std::size_t InOffset, std::uint8_t InMask)
        {
            Member Made(std::move(InName), Kind::Bool, InOffset);
            Made.Mask = InMask;
            return Made;
        }

        // A reference to an entity, recorded as that entity's id. Give -1 for none.
        static Member Handle(std::string InName, std::size_t InOffset, std::size_t InSize, std::function<std::int32_t(const void*)> IdOf)
        {
            Member Made = List(std::move(InName), Kind::Int32, InOffset, InSize, [ToId = std::move(IdOf)](const void* Address, std::string& Out)
            {
                const std::int32_t Id = ToId(Address);
                Append(Out, &Id);
            });
            Made.Form = Detail::Form::Handle;
            return Made;
        }

        // Any number of items of one kind. InSize is that of the container itself.
        static Member List(std::string InName, Kind Item, std::size_t InOffset, std::size_t InSize, Reader InRead)
        {
            Member Made(std::move(InName), Item, InOffset);
            Made.Form = Detail::Form::List;
            Made.Size = InSize;
            Made.Read = std::move(InRead);
            return Made;
        }

        // UTF-8, for a string, a name, or anything else that holds an address.
        static Member Text(std::string InName, std::size_t InOffset, std::size_t InSize, Reader InRead)
        {
            Member Made = List(std::move(InName), Kind::UInt8, InOffset, InSize, std::move(InRead));
            Made.Form = Detail::Form::Text;
            return Made;
        }

        // The rest is the recorder's own.
        std::string Name;
        Detail::Form Form = Detail::Form::Value;
        Kind Of = Kind::UInt8;
        std::uint8_t Mask = 0xFF;
        std::size_t Offset = 0;
        std::size_t Size = 0;
        Reader Read;
        std::vector<Member> Nested;
    };

    struct RecorderOptions
    {
        // For the frames that are kept whole. Those that wait for the worker may take a quarter more.
        std::size_t MemoryBudget = std::size_t{512} << 20;

        // Runs a task soon, on any thread. Without one, End does the work itself.
        std::function<void(std::function<void()> Task)> Worker;

        // Fills Out with Raw in the form that Compressed names. False keeps the frame as it is.
        std::function<bool(const std::string& Raw, std::string& Out)> Compress;
        Compression Compressed = Compression::Lz4Block;
    };

    namespace Detail
    {
        template <typename T>
        void Put(std::string& Out, T Value)
        {
            Append(Out, &Value);
        }

        inline void PutSize(std::string& Out, std::size_t Size)
        {
            Put(Out, static_cast<std::uint32_t>(Size));
        }

        inline void PutText(std::string& Out, const std::string& Text)
        {
            PutSize(Out, Text.size());
            Out += Text;
        }

        template <typename T>
        T Load(const char* Address, std::size_t Size = sizeof(T))
        {
            T Value = 0;
            std::memcpy(&Value, Address, Size);
            return Value;
        }

        // ---- Layouts, and what the game thread captures ----

        struct Layout
        {
            std::string Name;
            std::size_t Size = 0;
            std::vector<Member> Members;  // none is nested
            std::vector<std::size_t> Translated;  // those of them that have a Reader

            bool IsBlob() const
            {
                return !Members.empty() && Members[0].Form == Form::Blob;
            }
        };

        // Gives false if it left out a member that does not lie in the struct.
        inline bool Flatten(const std::vector<Member>& Members, const std::string& Prefix, std::size_t Base, Layout& Into)
        {
            bool bAllFit = true;
            for (Member One : Members)
            {
                One.Name = Prefix + One.Name;
                One.Offset += Base;
                if (One.Form == Form::Value && One.Size == 0)
                {
                    bAllFit = Flatten(One.Nested, One.Name + ".", One.Offset, Into) && bAllFit;
                }
                else if (One.Offset > Into.Size || One.Size > Into.Size - One.Offset || (One.Form != Form::Value && !One.Read))
                {
                    bAllFit = false;
                }
                else
                {
                    if (One.Read)
                    {
                        Into.Translated.push_back(Into.Members.size());
                    }
                    Into.Members.push_back(std::move(One));
                }
            }
            return bAllFit;
        }

        // In pieces that end at 4-byte boundaries, so that padding hides no member beside it.
        inline void AddUndescribed(Layout& Type)
        {
            std::vector<std::uint8_t> Left(Type.Size, 0xFF);  // each byte's bits
            for (const Member& One : Type.Members)
            {
                for (std::size_t Offset = One.Offset; Offset < One.Offset + One.Size; ++Offset)
                {
                    Left[Offset] &= static_cast<std::uint8_t>(~One.Mask);
                }
            }
            for (std::size_t Offset = 0; Offset < Type.Size; ++Offset)
            {
                if (Left[Offset] == 0xFF && Offset % 4 != 0 && Left[Offset - 1] == 0xFF)
                {
                    ++Type.Members.back().Size;
                }
                else if (Left[Offset] != 0)
                {
                    Type.Members.emplace_back("", Kind::UInt8, Offset).Form = Form::Undescribed;
                    Type.Members.back().Mask = Left[Offset];
                }
            }
        }

        struct Translation
        {
            std::vector<std::uint32_t> Sizes;  // of each row's bytes
            std::string Bytes;
        };

        // One type's part of a frame.
        struct Rows
        {
            std::shared_ptr<const Layout> Type;
            std::vector<std::int32_t> Ids;
            std::string Bytes;
            std::vector<Translation> Translations;  // by member
        };

        enum class Reason : std::uint8_t
        {
            SlowWorker,
            SumsNotWritten,
            FramesNotWritten,
            OverBudget,
            Interrupted
        };

        struct Loss
        {
            Reason Why;
            std::int64_t First;
            std::int64_t Last;
        };

        struct Capture
        {
            std::int64_t Tick = 0;
            std::string Checkpoint;
            std::vector<Rows> Types;
            std::size_t Size = 0;  // when it is packed
        };

        // ---- Sums ----

        // Neither depends on the order of entities. If one entity differs, their changes give its id.
        struct Sums
        {
            std::uint32_t Plain = 0;
            std::uint32_t ById = 0;

            void Add(std::uint64_t Hash, std::int32_t Id)
            {
                const auto Folded = static_cast<std::uint32_t>(Hash ^ Hash >> 32);
                Plain += Folded;
                ById += Folded * static_cast<std::uint32_t>(Id);
            }
        };

        // It must not be near linear, or equal changes to entities 36 and 38 would name 37.
        inline std::uint64_t Mix(std::uint64_t Value)
        {
            Value = (Value ^ Value >> 32) * 0x9E3779B97F4A7C15U;
            return (Value ^ Value >> 29) * 0xBF58476D1CE4E5B9U;
        }

        inline std::uint64_t KeyOf(std::int32_t Id)
        {
            return Mix(static_cast<std::uint32_t>(Id) + 0x94D049BB133111EBU);
        }

        // What mbsnap compares as equal must hash alike: any NaN, and any true.
        inline std::uint64_t Canonical(std::uint64_t Bits, Kind Of)
        {
            const bool bNaN = Of == Kind::Float ? (Bits & 0x7FFFFFFFU) > 0x7F800000U : Of == Kind::Double && Bits << 1 > 0xFFE0000000000000U;
            return bNaN ? ~std::uint64_t{0} : Of == Kind::Bool ? std::uint64_t{Bits != 0}
                                                               : Bits;
        }

        // So few rows that they stay in the cache while each member is taken from them.
        struct Tile
        {
            static constexpr std::size_t Most = 64;
            const char* Bytes = nullptr;
            const std::int32_t* Ids = nullptr;
            std::size_t Stride = 0;
            std::size_t Count = 0;
            std::array<std::uint64_t, Most> Keys{};
        };

        // Copies one member out to its column, and sums it on the way.
        template <std::size_t Size, Kind Of>
        void Gather(const Tile& From, const Member& One, char* Column, Sums& Total)
        {
            Sums Sum = Total;
            const char* Field = From.Bytes + One.Offset;
            const std::int32_t* Ids = From.Ids;
            const std::size_t Stride = From.Stride;
            const std::size_t Count = From.Count;
            const std::uint64_t Mask = Size == 1 ? One.Mask : ~std::uint64_t{0};
            for (std::size_t Row = 0; Row < Count; ++Row)
            {
                const std::uint64_t Bits = Canonical(Load<std::uint64_t>(Field + Row * Stride, Size) & Mask, Of);
                std::memcpy(Column + Row * Size, &Bits, Size);
                Sum.Add(Mix(Bits ^ From.Keys[Row]), Ids[Row]);
            }
            Total = Sum;
        }

        inline auto GatherFor(const Member& One)
        {
            constexpr std::array BySize{Gather<1, Kind::UInt8>, Gather<2, Kind::UInt8>, Gather<3, Kind::UInt8>, Gather<4, Kind::UInt8>, Gather<8, Kind::UInt8>};
            switch (One.Of)
            {
            case Kind::Bool:
                return &Gather<1, Kind::Bool>;
            case Kind::Float:
                return &Gather<4, Kind::Float>;
            case Kind::Double:
                return &Gather<8, Kind::Double>;
            default:
                return BySize[std::min<std::size_t>(One.Size, 5) - 1];
            }
        }

        inline Sums SumsOf(const Translation& Items, Kind Of, const std::vector<std::int32_t>& Ids)
        {
            const std::size_t Step = Of == Kind::Bool || Of == Kind::Float ? SizeOf(Of) : 8;
            const char* Next = Items.Bytes.data();
            Sums Sum;
            for (std::size_t Row = 0; Row < Ids.size(); ++Row)
            {
                std::uint64_t Hash = Mix(KeyOf(Ids[Row]) ^ Items.Sizes[Row]);
                for (const char* End = Next + Items.Sizes[Row]; Next < End;)
                {
                    const std::size_t Size = std::min<std::size_t>(Step, static_cast<std::size_t>(End - Next));
                    const auto Bits = Size == 8 ? Load<std::uint64_t>(Next) : Load<std::uint64_t>(Next, Size);
                    Hash = Mix(Hash ^ Canonical(Bits, Of));
                    Next += Size;
                }
                Sum.Add(Hash, Ids[Row]);
            }
            return Sum;
        }

        // The ids in a frame, each once, however many types have it.
        class IdSet
        {
        public:
            void Clear()
            {
                std::fill(Slots.begin(), Slots.end(), 0);
                Sum = {};
                Count = 0;
            }

            void Add(std::int32_t Id)
            {
                const std::uint64_t Wanted = std::uint64_t{1} << 32 | static_cast<std::uint32_t>(Id);
                std::size_t At = (static_cast<std::uint32_t>(Id) * 0x9E3779B97F4A7C15U) >> 32;
                for (At &= Slots.size() - 1; Slots[At] != 0; At = (At + 1) & (Slots.size() - 1))
                {
                    if (Slots[At] == Wanted)
                    {
                        return;
                    }
                }
                Slots[At] = Wanted;
                Sum.Add(Mix(KeyOf(Id)), Id);
                Least = std::min<std::int32_t>(Least, Id);
                Most = std::max<std::int32_t>(Most, Id);
                if (++Count * std::size_t{2} > Slots.size())
                {
                    Grow();
                }
            }

            Sums Sum;
            std::uint32_t Count = 0;
            std::int32_t Least = INT32_MAX;  // these two span frames, until they are reset
            std::int32_t Most = INT32_MIN;

        private:
            void Grow()
            {
                const std::vector<std::uint64_t> Old = std::exchange(Slots, std::vector<std::uint64_t>(Slots.size() * 2));
                Clear();
                for (const std::uint64_t Slot : Old)
                {
                    if (Slot != 0)
                    {
                        Add(static_cast<std::int32_t>(static_cast<std::uint32_t>(Slot)));
                    }
                }
            }

            std::vector<std::uint64_t> Slots = std::vector<std::uint64_t>(64);
        };

        inline std::size_t PackedSize(const Rows& Of)
        {
            std::size_t Size = 4 + 4 * Of.Ids.size();
            for (std::size_t At = 0; At < Of.Type->Members.size(); ++At)
            {
                const Member& One = Of.Type->Members[At];
                const std::size_t Width = One.Form == Form::Handle ? 0 : One.Read ? 4
                                                                                  : One.Size;
                Size += Width * Of.Ids.size() + Of.Translations[At].Bytes.size();
            }
            return Size;
        }

        // Writes the rows a member at a time, and appends the sums of the ids, their count, and each member's sums.
        inline void Pack(const Rows& From, char* Out, std::vector<Sums>& Summed)
        {
            const auto Write = [&Out](const void* Data, std::size_t Size)
            {
                Out = std::copy_n(static_cast<const char*>(Data), Size, Out);
            };
            const std::vector<Member>& Members = From.Type->Members;
            const std::size_t Count = From.Ids.size();
            const std::size_t First = Summed.size() + 2;
            Summed.resize(First + Members.size());
            Summed[First - 1].Plain = static_cast<std::uint32_t>(Count);
            Write(&Summed[First - 1].Plain, 4);
            Write(From.Ids.data(), 4 * Count);
            std::vector<char*> Columns(Members.size());
            for (std::size_t At = 0; At < Members.size(); ++At)
            {
                const Translation& Items = From.Translations[At];
                if (!Members[At].Read)
                {
                    Columns[At] = std::exchange(Out, Out + Members[At].Size * Count);
                    continue;
                }
                Write(Items.Sizes.data(), Members[At].Form == Form::Handle ? 0 : 4 * Count);
                Write(Items.Bytes.data(), Items.Bytes.size());
                Summed[First + At] = SumsOf(Items, Members[At].Of, From.Ids);
            }
            Tile Some;
            Some.Stride = From.Type->Size;
            for (std::size_t Start = 0; Start < Count; Start += Tile::Most)
            {
                Some.Bytes = From.Bytes.data() + Start * Some.Stride;
                Some.Ids = From.Ids.data() + Start;
                Some.Count = std::min<std::size_t>(Tile::Most, Count - Start);
                Sums OfIds = Summed[First - 2];
                for (std::size_t Row = 0; Row < Some.Count; ++Row)
                {
                    Some.Keys[Row] = KeyOf(Some.Ids[Row]);
                    OfIds.Add(Some.Keys[Row], Some.Ids[Row]);
                }
                Summed[First - 2] = OfIds;
                for (std::size_t At = 0; At < Members.size(); ++At)
                {
                    if (Columns[At] != nullptr)
                    {
                        GatherFor(Members[At])(Some, Members[At], Columns[At] + Start * Members[At].Size, Summed[First + At]);
                    }
                }
            }
        }

        // ---- The file ----

        // That of zlib, eight bytes at a time.
        inline std::uint32_t Crc32(const std::string& Data, std::uint32_t Crc = 0)
        {
            static const auto Tables = []
            {
                std::array<std::array<std::uint32_t, 256>, 8> Made{};
                for (std::uint32_t Byte = 0; Byte < 256; ++Byte)
                {
                    std::uint32_t Value = Byte;
                    for (std::size_t Bit = 0; Bit < 64; ++Bit)
                    {
                        Value = Value >> 1 ^ (Value & 1) * 0xEDB88320U;
                        Made[Bit / 8][Byte] = Value;
                    }
                }
                return Made;
            }();
            std::size_t At = 0;
            for (Crc = ~Crc; At + 8 <= Data.size(); At += 8)
            {
                const std::uint64_t Word = Load<std::uint64_t>(&Data[At]) ^ std::exchange(Crc, 0U);
                for (std::size_t Byte = 0; Byte < 8; ++Byte)
                {
                    Crc ^= Tables[7 - Byte][Word >> 8 * Byte & 0xFF];
                }
            }
            for (; At < Data.size(); ++At)
            {
                Crc = Crc >> 8 ^ Tables[0][(Crc ^ static_cast<std::uint8_t>(Data[At])) & 0xFF];
            }
            return ~Crc;
        }

        // All of a record but the Rest of its payload, which may be too large to copy.
        inline std::string Record(const char* Tag, const std::string& Payload, const std::string& Rest = {})
        {
            std::string Head(Tag);
            PutSize(Head, Payload.size() + Rest.size());
            Put(Head, Crc32(Rest, Crc32(Payload)));
            Put(Head, Crc32(Head));
            return Head + Payload;
        }

        // A write that fails is taken back, so that later ones can follow the last whole record.
        class File
        {
        public:
            explicit File(const std::string& Utf8)
#ifdef __cpp_char8_t
                : Path(std::u8string(Utf8.begin(), Utf8.end()))
#else
                : Path(std::filesystem::u8path(Utf8))
#endif
            {
                std::error_code SeenWhenWriting;
                std::filesystem::create_directories(Path.parent_path(), SeenWhenWriting);
                Write({});
            }

            bool Write(const std::string& Records, const std::string& Rest = {})
            {
                if (!Stream.is_open() && !Reopen())
                {
                    return false;
                }
                const std::string Head(Size == 0 ? std::string("MBREC\r\n\x1A\1\0\0\0", 12) : "");
                if ((Stream << Head << Records << Rest).flush().good())
                {
                    Size += Head.size() + Records.size() + Rest.size();
                    return true;
                }
                Reopen();
                return false;
            }

            void Close()
            {
                Stream.close();
            }

        private:
            // Renames an earlier recording to Name-backup-1.mbrec, or to the next number that is free.
            bool MoveAsideEarlierFile() const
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

            bool Reopen()
            {
                bIsOurs = bIsOurs || MoveAsideEarlierFile();
                if (!bIsOurs)
                {
                    return false;
                }
                std::error_code Error;
                Stream.close();
                if (Size != 0)
                {
                    std::filesystem::resize_file(Path, Size, Error);
                }
                if (!Error)
                {
                    Stream.open(Path, std::ios::binary | (Size != 0 ? std::ios::app : std::ios::trunc));
                }
                return Stream.is_open();
            }

            std::filesystem::path Path;
            std::ofstream Stream;
            std::uintmax_t Size = 0;
            bool bIsOurs = false;  // until then, the path may hold an earlier recording
        };

        // Notes and losses, until they can be written.
        struct Remarks
        {
            static constexpr std::size_t MostBytes = std::size_t{1} << 20;
            std::string Notes;
            std::vector<Loss> Losses;

            void Lose(const Loss& More, bool bAdjoins)
            {
                // A tick that runs again starts a new range, or the range would not hold it.
                if (bAdjoins && !Losses.empty() && Losses.back().Why == More.Why && Losses.back().Last <= More.First)
                {
                    Losses.back().Last = More.Last;
                }
                else if (Losses.size() * sizeof(Loss) < MostBytes)
                {
                    Losses.push_back(More);
                }
            }

            void Take(Remarks& Other)
            {
                Notes += Notes.size() < MostBytes ? Other.Notes : "";
                for (const Loss& One : Other.Losses)
                {
                    Lose(One, false);
                }
                Other = {};
            }
        };

        // Sums each capture, keeps the last ones, and writes. One thread at a time works here.
        class Archive
        {
        public:
            // With the ticks that may wait for the worker, a killed game loses at most 30.
            static constexpr std::int64_t TicksPerBlock = 24;
            static constexpr std::size_t MostWaitingTicks = 5;

            Archive(const std::string& Path, std::size_t InTicksToKeep, RecorderOptions InOptions)
                : Options(std::move(InOptions)), TicksToKeep(InTicksToKeep), Out(Path)
            {
            }

            void Add(const Capture& Frame)
            {
                // Blocks end at the same ticks on every peer, so that most compare as bytes.
                if (Block.size() == 64 || (!Block.empty() && Block.back().Tick / TicksPerBlock != Frame.Tick / TicksPerBlock))
                {
                    WriteSums();
                }
                Packed.resize(Frame.Size);
                std::vector<Sums> Summed(2);
                const std::vector<std::int32_t>* Counted = nullptr;
                char* Next = Packed.data();
                Entities.Clear();
                for (const Rows& Some : Frame.Types)
                {
                    Pack(Some, std::exchange(Next, Next + PackedSize(Some)), Summed);
                    if (!Some.Type->IsBlob() && (Counted == nullptr || *Counted != Some.Ids))
                    {
                        Counted = &Some.Ids;
                        for (const std::int32_t Id : Some.Ids)
                        {
                            Entities.Add(Id);
                        }
                    }
                }
                Summed[0] = Entities.Sum;
                Summed[1].Plain = Entities.Count;
                while (Types.size() < Frame.Types.size())
                {
                    Types.push_back(Frame.Types[Types.size()].Type);
                }
                Block.push_back({Frame.Tick, Frame.Checkpoint, std::move(Summed)});
                Keep(Frame.Tick);
                ++Serial;
            }

            void BeginFlush()
            {
                if (LastEvicted && !Wanted.empty() && LastEvicted->Serial >= Wanted.front().Serial)
                {
                    Unwritten.Lose({Reason::OverBudget, Wanted.front().Tick, LastEvicted->Tick}, false);
                }
                if (std::exchange(bFrameDidNotFit, false))
                {
                    bHasFailed = true;
                }
                Wanted.clear();
                WriteSums();
                FlushBefore = Serial;
                bFlushing = true;
            }

            // One frame at a time, so that new captures need not wait. False when nothing was left.
            bool ContinueFlush()
            {
                if (!Held.empty() && Held.front().Serial < FlushBefore)
                {
                    Release();
                    return true;
                }
                if (std::exchange(bFlushing, false))
                {
                    WriteWithRemarks(Record("STOP", {}));
                }
                return false;
            }

            void Close()
            {
                WriteSums();
                WriteWithRemarks(Record("STOP", {}));
                Out.Close();
                Held.clear();
            }

            const RecorderOptions Options;
            Remarks Unwritten;
            std::atomic<bool> bHasFailed{false};

        private:
            struct Moment
            {
                std::int64_t Tick;
                std::string Checkpoint;
                std::vector<Sums> Summed;
            };

            struct Stamp
            {
                std::uint64_t Serial;
                std::int64_t Tick;
            };

            struct HeldFrame
            {
                std::uint64_t Serial;
                std::int64_t Tick;
                Compression As;
                std::size_t RawSize;
                std::string Bytes;
            };

            void Keep(std::int64_t Tick)
            {
                if (TicksToKeep == 0)
                {
                    return;
                }
                HeldFrame Frame{Serial, Tick, Compression::None, Packed.size(), {}};
                if (Options.Compress && Options.Compress(Packed, Squeezed))
                {
                    Frame.As = Options.Compressed;
                    Frame.Bytes = Squeezed;  // a copy has no slack
                }
                else
                {
                    Frame.Bytes.swap(Packed);
                }
                HeldTicks += Held.empty() || Held.back().Tick != Tick ? 1U : 0U;
                HeldBytes += Frame.Bytes.capacity();
                Held.push_back(std::move(Frame));
                if (Wanted.empty() || Wanted.back().Tick != Tick)
                {
                    Wanted.push_back({Serial, Tick});
                }
                if (Wanted.size() > TicksToKeep)
                {
                    Wanted.pop_front();
                }
                while (HeldTicks > TicksToKeep)
                {
                    Release();
                }
                while (HeldBytes > Options.MemoryBudget)
                {
                    LastEvicted = Stamp{Held.front().Serial, Held.front().Tick};
                    Release();
                }
                bFrameDidNotFit = bFrameDidNotFit || Held.empty();
            }

            // The oldest frame, which is written first if a flush has asked for it.
            void Release()
            {
                HeldFrame& Frame = Held.front();
                if (Frame.Serial < FlushBefore)
                {
                    std::string Head;
                    Put(Head, Frame.Serial);
                    Put(Head, Frame.As);
                    PutSize(Head, Frame.RawSize);
                    if (Frame.RawSize > INT32_MAX || !WriteWithRemarks(Record("FRAM", Head, Frame.Bytes), Frame.Bytes))
                    {
                        Lose({Reason::FramesNotWritten, Frame.Tick, Frame.Tick});
                    }
                }
                HeldTicks -= Held.size() == 1 || Held[1].Tick != Frame.Tick ? 1U : 0U;
                HeldBytes -= Frame.Bytes.capacity();
                if (Packed.empty())
                {
                    Packed.swap(Frame.Bytes);  // which spares the next frame its page faults
                }
                Held.pop_front();
            }

            // Each column has a mask of the moments at which its sums changed, and then those sums.
            void WriteSums()
            {
                if (Block.empty())
                {
                    return;
                }
                const std::size_t Columns = Block.back().Summed.size();
                std::string Head;
                std::string Values;
                std::string Names;
                Put(Head, Serial - Block.size());
                PutSize(Head, Block.size());
                PutSize(Head, Columns);
                Put(Head, std::exchange(Entities.Least, INT32_MAX));
                Put(Head, std::exchange(Entities.Most, INT32_MIN));
                for (Moment& One : Block)
                {
                    Put(Head, One.Tick);
                    Names.append(One.Checkpoint.c_str()).push_back('\0');
                    One.Summed.resize(Columns);
                }
                for (std::size_t Column = 0; Column < Columns; ++Column)
                {
                    std::uint64_t Mask = 0;
                    Sums Last;
                    for (std::size_t At = 0; At < Block.size(); ++At)
                    {
                        const Sums Sum = Block[At].Summed[Column];
                        if (Sum.Plain != Last.Plain || Sum.ById != Last.ById)
                        {
                            Mask |= std::uint64_t{1} << At;
                            Put(Values, Last = Sum);
                        }
                    }
                    Put(Head, Mask);
                }
                if (!WriteWithRemarks(Record("SUMS", Head + Values + Names)))
                {
                    const auto [Least, Most] = std::minmax_element(Block.begin(), Block.end(), [](const Moment& One, const Moment& Other)
                    {
                        return One.Tick < Other.Tick;
                    });
                    Lose({Reason::SumsNotWritten, Least->Tick, Most->Tick});
                }
                Block.clear();
            }

            void Lose(const Loss& More)
            {
                bHasFailed = true;
                Unwritten.Lose(More, true);
                WriteWithRemarks({});  // which may still fit
            }

            bool WriteWithRemarks(const std::string& Last, const std::string& Rest = {})
            {
                std::string Records;
                for (std::size_t At = TypesWritten; At < Types.size(); ++At)
                {
                    Records += Record("TYPE", Described(*Types[At]));
                }
                for (const Loss& One : Unwritten.Losses)
                {
                    std::string Payload;
                    Put(Payload, One.Why);
                    Put(Payload, One.First);
                    Put(Payload, One.Last);
                    Records += Record("LOST", Payload);
                }
                if (!Out.Write(Records + Unwritten.Notes + Last, Rest))
                {
                    bHasFailed = true;
                    return false;
                }
                TypesWritten = Types.size();
                Unwritten = {};
                return true;
            }

            static std::string Described(const Layout& Type)
            {
                std::string Payload;
                PutText(Payload, Type.Name);
                PutSize(Payload, Type.Size);
                for (const Member& One : Type.Members)
                {
                    PutText(Payload, One.Name);
                    Put(Payload, One.Form);
                    Put(Payload, One.Of);
                    PutSize(Payload, One.Offset);
                    PutSize(Payload, One.Size);
                }
                return Payload;
            }

            const std::size_t TicksToKeep;
            File Out;
            std::vector<std::shared_ptr<const Layout>> Types;
            std::size_t TypesWritten = 0;
            std::uint64_t Serial = 0;  // of the next capture
            std::vector<Moment> Block;
            IdSet Entities;
            std::string Packed;
            std::string Squeezed;
            std::deque<HeldFrame> Held;
            std::size_t HeldTicks = 0;
            std::size_t HeldBytes = 0;
            std::uint64_t FlushBefore = 0;
            bool bFlushing = false;
            std::deque<Stamp> Wanted;  // the start of each tick that the next flush should write
            std::optional<Stamp> LastEvicted;  // the last frame that the memory budget pushed out
            bool bFrameDidNotFit = false;  // since the last flush, one frame alone was over the budget
        };

        // Between the game thread and the worker. A task may hold it after the recorder has gone.
        struct Queue
        {
            Queue(const std::string& Path, std::size_t TicksToKeep, RecorderOptions Options)
                : Store(Path, TicksToKeep, std::move(Options))
            {
            }

            void Drain(bool bClose)
            {
                const std::lock_guard<std::mutex> Alone(Working);
                std::unique_lock<std::mutex> Guard(Lock);
                for (bool bMore = !bClosed; bMore;)
                {
                    Store.Unwritten.Take(Posted);
                    const bool bHasJob = !Waiting.empty();
                    std::unique_ptr<Capture> Frame;
                    if (bHasJob)
                    {
                        Frame = std::move(Waiting.front());
                        Waiting.pop_front();
                    }
                    Guard.unlock();
                    if (Frame)
                    {
                        Store.Add(*Frame);
                    }
                    else if (bHasJob)
                    {
                        Store.BeginFlush();
                    }
                    bMore = bHasJob || Store.ContinueFlush();
                    Guard.lock();
                    if (Frame && Spare.size() < 2)
                    {
                        Spare.push_back(std::move(Frame));
                    }
                    bMore = bMore || !Waiting.empty();
                }
                bScheduled = false;
                if (bClose)
                {
                    bClosed = true;
                    Store.Close();
                }
            }

            // Whether a frame of this tick may wait too. Call it under the lock.
            bool HasRoom(std::int64_t Tick) const
            {
                std::size_t OtherTicks = 0;
                std::size_t Bytes = 0;
                for (auto Frame = Waiting.rbegin(); Frame != Waiting.rend(); ++Frame)
                {
                    if (*Frame)
                    {
                        OtherTicks += std::exchange(Tick, (*Frame)->Tick) != (*Frame)->Tick ? 1U : 0U;
                        Bytes += sizeof(Capture) + (*Frame)->Size;
                    }
                }
                return OtherTicks < Archive::MostWaitingTicks && Bytes <= Store.Options.MemoryBudget / 4;
            }

            std::mutex Working;
            Archive Store;
            std::mutex Lock;  // for all below. It is never held during work
            std::deque<std::unique_ptr<Capture>> Waiting;  // a null one asks for a flush
            std::vector<std::unique_ptr<Capture>> Spare;
            Remarks Posted;
            bool bScheduled = false;
            bool bClosed = false;
        };
    }

    class FlightRecorder
    {
    public:
        enum class Type : std::size_t
        {
        };

        // The path is UTF-8. A file that is there is kept, as Name-backup-1.mbrec and so on.
        FlightRecorder(const std::string& Path, std::size_t FramesToKeep, RecorderOptions Options = {})
            : Shared(std::make_shared<Detail::Queue>(Path, FramesToKeep, std::move(Options)))
        {
        }

        FlightRecorder(const FlightRecorder&) = delete;
        FlightRecorder& operator=(const FlightRecorder&) = delete;

        // Ends an open frame, and finishes the sums and any flush. Frames that were not flushed are not written.
        ~FlightRecorder()
        {
            if (auto Frame = TakeOpenFrame())
            {
                // Not through the worker, which may have gone by now.
                const std::lock_guard<std::mutex> Guard(Shared->Lock);
                Shared->Waiting.push_back(std::move(Frame));
            }
            Shared->Drain(true);
        }

        // At any time. Peers pair their types and members by name, in whatever order they add them.
        Type AddType(const std::string& Name, std::size_t Size, const std::vector<Member>& Members)
        {
            Detail::Layout Made{Name, Size, {}, {}};
            if (!Detail::Flatten(Members, "", 0, Made))
            {
                Note(Tick, "a member of " + Name + " lies outside it or has no reader, and was left out");
            }
            Detail::AddUndescribed(Made);
            Types.push_back(std::make_shared<const Detail::Layout>(std::move(Made)));
            return Type{Types.size() - 1};
        }

        // Add it with a null column.
        Type AddTag(const std::string& Name)
        {
            return AddType(Name, 0, {});
        }

        // With a name, a checkpoint within the tick. Without one, the tick's end.
        void Begin(std::int64_t InTick, const std::string& Checkpoint = {})
        {
            End();
            Tick = InTick;
            ExceptionsAtBegin = std::uncaught_exceptions();
            {
                const std::lock_guard<std::mutex> Guard(Shared->Lock);
                const bool bWasDropping = std::exchange(bDropping, !Shared->HasRoom(Tick));
                if (bDropping)
                {
                    Shared->Posted.Lose({Detail::Reason::SlowWorker, Tick, Tick}, bWasDropping);
                    return;
                }
                if (!Shared->Spare.empty())
                {
                    Open = std::move(Shared->Spare.back());
                    Shared->Spare.pop_back();
                }
            }
            Open = Open ? std::move(Open) : std::make_unique<Detail::Capture>();
            Open->Tick = Tick;
            Open->Checkpoint = Checkpoint;
            for (Detail::Rows& Some : Open->Types)
            {
                Some.Ids.clear();
                Some.Bytes.clear();
                for (Detail::Translation& Items : Some.Translations)
                {
                    Items.Sizes.clear();
                    Items.Bytes.clear();
                }
            }
        }

        // Copies Count ids, and as many structs. An id must mean the same on every peer; -1 is for none.
        void Add(Type Of, const std::int32_t* Ids, const void* Column, std::size_t Count)
        {
            Detail::Rows* Into = RowsOf(Of, Column, Count);
            if (Into == nullptr)
            {
                return;
            }
            const Detail::Layout& Layout = *Into->Type;
            const auto* Bytes = static_cast<const char*>(Column);
            bIsHalfAdded = true;  // and so it stays, if a Reader throws
            Into->Ids.insert(Into->Ids.end(), Ids, Ids + Count);
            Bytes != nullptr ? Into->Bytes.append(Bytes, Layout.Size * Count) : Into->Bytes.append(Layout.Size * Count, '\0');
            for (const std::size_t At : Layout.Translated)
            {
                const Member& One = Layout.Members[At];
                const std::size_t ItemSize = Detail::SizeOf(One.Of);
                Detail::Translation& Items = Into->Translations[At];
                for (std::size_t Row = 0; Row < Count; ++Row)
                {
                    const std::size_t Start = Items.Bytes.size();
                    One.Read(Bytes + Row * Layout.Size + One.Offset, Items.Bytes);
                    const std::size_t Size = (Items.Bytes.size() - Start) & ~(ItemSize - 1);
                    Items.Bytes.resize(Start + Size);
                    Items.Sizes.push_back(static_cast<std::uint32_t>(Size));
                }
            }
            bIsHalfAdded = false;
        }

        // One struct that all these entities have. Its Readers run once.
        void AddShared(Type Of, const std::int32_t* Ids, const void* Value, std::size_t Count)
        {
            Detail::Rows* Into = RowsOf(Of, Value, Count);
            if (Into == nullptr)
            {
                return;
            }
            const auto RepeatLast = [Count](std::string& Bytes, std::size_t Size)
            {
                const std::string Last = Bytes.substr(Bytes.size() - Size);
                for (std::size_t Row = 1; Row < Count; ++Row)
                {
                    Bytes += Last;
                }
            };
            Add(Of, Ids, Value, 1);
            bIsHalfAdded = true;
            Into->Ids.insert(Into->Ids.end(), Ids + 1, Ids + Count);
            RepeatLast(Into->Bytes, Into->Type->Size);
            for (const std::size_t At : Into->Type->Translated)
            {
                Detail::Translation& Items = Into->Translations[At];
                const std::uint32_t Size = Items.Sizes.back();
                Items.Sizes.insert(Items.Sizes.end(), Count - 1, Size);
                RepeatLast(Items.Bytes, Size);
            }
            bIsHalfAdded = false;
        }

        // Unreal's tagged properties, for what is no entity. Once for each name in a frame.
        void AddBlob(const std::string& Name, const void* Data, std::size_t Size)
        {
            using Span = std::pair<const char*, std::size_t>;
            const auto IsIt = [&Name](const auto& One)
            {
                return One->Name == Name && One->IsBlob();
            };
            const auto Index = static_cast<std::size_t>(std::find_if(Types.begin(), Types.end(), IsIt) - Types.begin());
            if (Index == Types.size())
            {
                Member Whole = Member::Text("", 0, sizeof(Span), [](const void* Address, std::string& Out)
                {
                    Append(Out, static_cast<const Span*>(Address)->first, static_cast<const Span*>(Address)->second);
                });
                Whole.Form = Detail::Form::Blob;
                AddType(Name, sizeof(Span), {Whole});
            }
            const Span Bytes(static_cast<const char*>(Data), Size);
            const std::int32_t Id = 0;
            Add(Type{Index}, &Id, &Bytes, 1);
        }

        // A frame in which a Reader has thrown is dropped, and the file says so.
        void End()
        {
            if (auto Frame = TakeOpenFrame())
            {
                Submit(std::move(Frame));
            }
        }

        // Commands, joins, resyncs, the build: mbsnap shows those near a desync.
        void Note(std::int64_t AtTick, const std::string& Text)
        {
            std::string Payload;
            Detail::Put(Payload, AtTick);
            const std::string Record = Detail::Record("NOTE", Payload + Text.substr(0, 4096));
            const std::lock_guard<std::mutex> Guard(Shared->Lock);
            Shared->Posted.Notes += Shared->Posted.Notes.size() < Detail::Remarks::MostBytes ? Record : "";
        }

        // Ends an open frame, writes the frames that it holds, and forgets them.
        // With a worker it returns before they are written. False if anything could not be written so far.
        bool Flush()
        {
            End();
            Submit(nullptr);
            return !Shared->Store.bHasFailed;
        }

        // Does here, now, all that the worker has not done.
        void Wait()
        {
            Shared->Drain(false);
        }

    private:
        // Null if no frame is open, or if an exception has left it incomplete: that would read as a desync.
        std::unique_ptr<Detail::Capture> TakeOpenFrame()
        {
            if (!Open)
            {
                return nullptr;
            }
            if (std::exchange(bIsHalfAdded, false) || std::uncaught_exceptions() > ExceptionsAtBegin)
            {
                Open.reset();
                const std::lock_guard<std::mutex> Guard(Shared->Lock);
                Shared->Posted.Lose({Detail::Reason::Interrupted, Tick, Tick}, false);
                return nullptr;
            }
            Open->Size = 0;
            for (const Detail::Rows& Some : RowsOfAll())
            {
                Open->Size += Detail::PackedSize(Some);
            }
            return std::move(Open);
        }

        // Null if there is nothing to add, or no frame to add it to.
        Detail::Rows* RowsOf(Type Of, const void* Values, std::size_t Count)
        {
            const auto Index = static_cast<std::size_t>(Of);
            const bool bValid = Open && !bIsHalfAdded && Count != 0 && Index < Types.size() && (Values != nullptr || Types[Index]->Translated.empty());
            return bValid ? &RowsOfAll()[Index] : nullptr;
        }

        std::vector<Detail::Rows>& RowsOfAll()
        {
            while (Open->Types.size() < Types.size())
            {
                const auto& Layout = Types[Open->Types.size()];
                Open->Types.push_back({Layout, {}, {}, std::vector<Detail::Translation>(Layout->Members.size())});
            }
            return Open->Types;
        }

        void Submit(std::unique_ptr<Detail::Capture> Frame)
        {
            {
                const std::lock_guard<std::mutex> Guard(Shared->Lock);
                if (Frame || Shared->Waiting.empty() || Shared->Waiting.back())
                {
                    Shared->Waiting.push_back(std::move(Frame));
                }
                if (std::exchange(Shared->bScheduled, true))
                {
                    return;
                }
            }
            const auto Task = [Kept = Shared]
            {
                Kept->Drain(false);
            };
            Shared->Store.Options.Worker ? Shared->Store.Options.Worker(Task) : Task();
        }

        std::shared_ptr<Detail::Queue> Shared;
        std::vector<std::shared_ptr<const Detail::Layout>> Types;
        std::unique_ptr<Detail::Capture> Open;  // null outside a frame, and in one that is dropped
        std::int64_t Tick = 0;
        bool bDropping = false;
        bool bIsHalfAdded = false;
        int ExceptionsAtBegin = 0;
    };
}

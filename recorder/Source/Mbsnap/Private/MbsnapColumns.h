// Takes reflected structs apart into columns, whose bytes are equal on two peers just when their state is.
//
// A container gets a column for each member of its items, and one that counts them. So TArray<FEffect> SpawnFx becomes
// SpawnFx._Num, SpawnFx.Delay, SpawnFx.Scale.X and so on, and a report can name the member that differs.
#pragma once

#include "MbsnapMatchRecorder.h"
#include "MbsnapTexts.h"
#include "UObject/UnrealType.h"
#include "UObject/WeakObjectPtrTemplates.h"

namespace Mbsnap
{
    // Whether a struct's plain object pointers, which include TObjectPtr, may be followed.
    enum class EPointers
    {
        MayDangle,  // the garbage collector is not told of ordinary fragments
        AreAlive  // it is told of shared ones
    };

    // What one column holds for each value.
    enum class EShape
    {
        Number,  // which lies in memory just as it is recorded
        Handle,  // an entity's id
        Text,
        Numbers,
        Texts  // each ended by a zero byte
    };

    // One number, text or list within a value.
    struct FColumn
    {
        std::string Name;  // the way to it, such as ".Scale.X", or empty if it is the whole value
        EShape Shape = EShape::Number;
        Kind ItemKind = Kind::UInt8;
        Member::Reader Read;  // takes the value's address plus Offset
        std::size_t Size = 0;
        std::size_t Offset = 0;
        uint8 Mask = 0xFF;  // the bits that a bool owns
        std::function<int32(const void*)> IdAt{};  // for a handle: what Read appends

        // Return whether Read appends text, and not numbers.
        bool IsText() const
        {
            return Shape == EShape::Text || Shape == EShape::Texts;
        }
    };

    using FColumns = std::vector<FColumn>;

    // The names by which mbsnap knows a container's count, and items that have no members.
    inline constexpr const char* CountColumn = "._Num";
    inline constexpr const char* ItemsColumn = "._Items";

    // Items that lie one after another in memory.
    struct FItems
    {
        const uint8* First;
        int32 Count;
    };

    // Return the items of the TArray at Value.
    inline FItems ItemsOfArray(const FArrayProperty* Array, const void* Value)
    {
        FScriptArrayHelper Items(Array, Value);
        return {Items.Num() != 0 ? Items.GetRawPtr(0) : nullptr, Items.Num()};
    }

    // Return the type of the struct that Property holds, or null if it holds none, a handle or an instanced struct.
    const UScriptStruct* PlainStructOf(const FProperty* Property);

    // Works out columns. Their readers call back into it, so it must outlive them.
    class FColumnMaker
    {
    public:
        FColumnMaker(const FMassEntityManager& InManager, const FIdOf& InIdOf, EPointers InPointers, bool bRemembers);

        // Return the columns of all of Property, which may be a C array. Their offsets count from its own start.
        FColumns OfProperty(const FProperty* Property);

        // Return the columns of one item of Property.
        FColumns OfItem(const FProperty* Property);

    private:
        // A struct whose type is known only when it is read, and which may be absent.
        struct FHeldStruct
        {
            const UScriptStruct* Type;
            const void* Memory;
        };

        // The columns of a type that has been met in that way.
        struct FKnownType
        {
            TWeakObjectPtr<const UScriptStruct> Type;  // null once it is collected, even if another takes its address
            std::shared_ptr<const FColumns> Columns;
        };

        FColumns OfStruct(const UScriptStruct* Struct);
        FColumns OfContainer(const FProperty* Property);
        FColumns OfHeldStruct(const std::function<FHeldStruct(const void*)>& HeldAt, std::size_t Size);
        std::shared_ptr<const FColumns> OfHeldType(const UScriptStruct* Type);
        FColumn HandleColumn(std::size_t Size) const;
        Member::Reader TextReader(const FProperty* Property);

        const FMassEntityManager& Manager;
        const FIdOf& IdOf;
        EPointers Pointers;
        bool bRemembersTypes;
        FTexts Texts;
        std::vector<const UScriptStruct*> OpenStructs;  // those that OfStruct is in the middle of
        std::unordered_map<const UScriptStruct*, FKnownType> HeldTypes;
    };
}

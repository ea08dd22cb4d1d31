// Describes reflected structs to the recorder. That is done once for each type, so a tick does no reflection.
#pragma once

#include "MbsnapColumns.h"

namespace Mbsnap
{
    // Turns reflected properties into the recorder's members. Those call back into it, so it must outlive them.
    class FLayouts
    {
    public:
        FLayouts(const FMassEntityManager& Manager, const FIdOf& IdOf, EPointers Pointers, bool bInUsesShortcuts);

        // Return the members for each UPROPERTY of Struct but the one named LeftOut, for FlightRecorder::AddType.
        std::vector<Member> MembersOf(const UScriptStruct* Struct, FName LeftOut = FName());

    private:
        void AddMembers(const FProperty* Property, std::vector<Member>& Members);
        std::size_t AddWholeItems(const FProperty* Property, std::vector<Member>& Members);

        FColumnMaker Columns;
        bool bUsesShortcuts;
    };
}

// Describes reflected structs to the recorder, so that equal state gives equal bytes in every process.
#pragma once

#include "MbsnapMatchRecorder.h"

THIRD_PARTY_INCLUDES_START
#include "MbsnapRecorder.h"
THIRD_PARTY_INCLUDES_END

namespace Mbsnap
{
    // Return Unreal's Text as the UTF-8 that the recorder takes.
    std::string Utf8(const FString& Text);

    // Turns reflected properties into the recorder's members. Those call back into it, so it must outlive them.
    struct FLayouts
    {
        // Return a member for each UPROPERTY of Struct, for FlightRecorder::AddType.
        std::vector<Member> MembersOf(const UScriptStruct* Struct) const;

        const FMassEntityManager& Manager;
        const FIdOf& IdOf;

    private:
        Member MemberOf(const FProperty* Property) const;
        Member::Reader HandlesReader(const FProperty* Property) const;
        Member::Reader TextReader(const FProperty* Property) const;
        int32 IdAt(const void* Handle) const;
        std::string TextOf(const FProperty* Property, const void* Value) const;
        std::string TextOfItems(const FProperty* Item, const void* First, int32 Count) const;
        std::string TextOfStruct(const UScriptStruct* Struct, const void* Value) const;
        std::string TextOfSetOrMap(const FProperty* Property, const void* Value) const;
    };
}

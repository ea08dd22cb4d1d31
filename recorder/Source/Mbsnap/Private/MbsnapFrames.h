// Copies a world's entities and MassBattle's task records into the recorder's open frame.
#pragma once

#include "MbsnapLayouts.h"

namespace Mbsnap
{
    // Fills the frames of one file. The file calls back into it while a frame is filled, and at no other time.
    class FFrameFiller
    {
    public:
        FFrameFiller(FlightRecorder& InFile, FMassEntityManager& InManager, const FIdOf& InIdOf, bool bUsesShortcuts);

        // Add every entity that Query matches, with all its fragments and tags except the types in Skipped.
        void AddEntities(FMassEntityQuery& Query, const TArray<const UScriptStruct*>& Skipped);

        // Add a row for each of the Tasks, and one for each agent that it tracks.
        void AddTasks(const TArray<FAgentTaskSnapshotRecord>& Tasks);

    private:
        void AddChunk(const FMassExecutionContext& Chunk, const TArray<const UScriptStruct*>& Skipped);
        FlightRecorder::Type TypeOf(const UScriptStruct* Struct, FLayouts* Layouts);
        FlightRecorder::Type DescribeCopy(const char* Name, const UScriptStruct* Struct, std::vector<Member> Members);

        FlightRecorder& File;
        FMassEntityManager& Manager;
        const FIdOf& IdOf;
        FLayouts OwnLayouts;
        FLayouts SharedLayouts;
        std::unordered_map<const UScriptStruct*, FlightRecorder::Type> Types;  // Mass keeps these structs for good
        FlightRecorder::Type TaskRows;
        FlightRecorder::Type AgentRows;
        int32 CurrentTaskId = 0;  // of the task whose agents are being added
        std::vector<int32> Ids;  // kept for its memory
    };
}

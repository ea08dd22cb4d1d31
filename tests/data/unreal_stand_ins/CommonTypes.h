// The types that every program on these stand-ins has, with their reflection. Include it in one file of a program.
#pragma once

#include "Fragments/Determinism.h"
#include "MassEntityManager.h"
#include "Reflection.h"
#include "Tasks/MassBattleBPTaskSnapshot.h"

struct FHealth
{
    GENERATED_BODY()
    int32 Current = 100;
};
struct FTracing
{
    GENERATED_BODY()
    FMassEntityHandle TraceResult;
};
struct FTeam
{
    GENERATED_BODY()
    int32 index = 0;
};
// MassAPI's handle.
struct FEntityHandle
{
    GENERATED_BODY()
    int32 Index = 0, Serial = 0;
};

REFLECT(Determinism, MEMBER(UniqueID), FIELD(UniqueID))
REFLECT(Health, MEMBER(Current), FIELD(Current))
REFLECT(Tracing, MEMBER(TraceResult), FIELD(TraceResult))
REFLECT(Team, MEMBER(index), FIELD(index))
REFLECT(MassEntityHandle, MEMBER(Index) + MEMBER(SerialNumber), FIELD(Index), FIELD(SerialNumber))
FIELDS(EntityHandle, FIELD(Index), FIELD(Serial))
FIELDS(InstancedStruct)
FIELDS(Vector, FIELD(X), FIELD(Y), FIELD(Z))
FIELDS(FlowFieldLayerHandle, FIELD(LayerID))
FIELDS(MBCustomPath, FIELD(Points))
FIELDS(MBMoveFailCondition, FIELD(FailRadius), FIELD(StuckTimeLimit))
FIELDS(AgentTaskVisualizationConfig, FIELD(bEnable))
FIELDS(AgentTaskAgentStateRecord, FIELD(UniqueID), FIELD(ResolvedGoalLocation), FIELD(GoalIndex),
    FIELD(StuckCheckTimer), FIELD(StuckCheckStartLocation), FIELD(bStuckCheckStarted), FIELD(bIsSuspended),
    FIELD(CustomPathIndex), FIELD(CurrentWaypointIndex), FIELD(PathDirection), FIELD(bWasOnInterruptedTarget),
    FIELD(OriginTaskID))
// The tests of dumps need only two members in the tagged form.
REFLECT(AgentTaskSnapshotRecord, MEMBER(MyTaskID) + MEMBER(TargetUID), FIELD(TaskType), FIELD(MyTaskID),
    FIELD(TemplateKey), FIELD(GoalType), FIELD(Locations), FIELD(GoalActorPaths), FIELD(GoalEntityUIDs),
    FIELD(NavigationMode), FIELD(FlowFieldPath), FIELD(FlowFieldLayer), FIELD(CustomPaths), FIELD(CustomPathMode),
    FIELD(FailConditions), FIELD(bCanInterrupt), FIELD(TargetUID), FIELD(bBehaviorsCanInterrupt), FIELD(Visualization),
    FIELD(TrackedAgents), FIELD(AccumulatedFailedUIDs), FIELD(bSuccessFired), FIELD(bMergedShell),
    FIELD(ExecutorTaskID))

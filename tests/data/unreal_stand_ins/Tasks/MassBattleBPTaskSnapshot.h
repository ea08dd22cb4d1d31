// The task records as MassBattle's documentation lists them. It does not list the members of the four small structs,
// so those here stand for whatever they have.
#pragma once

#include "CoreMinimal.h"

struct FVector
{
    GENERATED_BODY()
    double X = 0, Y = 0, Z = 0;
};
struct FFlowFieldLayerHandle
{
    GENERATED_BODY()
    int32 LayerID = 0;
};
struct FMBCustomPath
{
    GENERATED_BODY()
    TArray<FVector> Points;
};
struct FMBMoveFailCondition
{
    GENERATED_BODY()
    float FailRadius = 0, StuckTimeLimit = 0;
};
struct FAgentTaskVisualizationConfig
{
    GENERATED_BODY()
    bool bEnable = false;
};

enum class EBPTaskSnapshotType : uint8
{
    MoveTo,
    ChaseAttack
};

struct FAgentTaskAgentStateRecord
{
    GENERATED_BODY()
    int32 UniqueID = -1;
    FVector ResolvedGoalLocation;
    int32 GoalIndex = 0;
    float StuckCheckTimer = 0;
    FVector StuckCheckStartLocation;
    bool bStuckCheckStarted = false, bIsSuspended = false;
    int32 CustomPathIndex = 0, CurrentWaypointIndex = 0, PathDirection = 1;
    bool bWasOnInterruptedTarget = false;
    int32 OriginTaskID = 0;
};

struct FAgentTaskSnapshotRecord
{
    GENERATED_BODY()
    EBPTaskSnapshotType TaskType = EBPTaskSnapshotType::MoveTo;
    int32 MyTaskID = 0;
    FName TemplateKey;
    int32 GoalType = 0;
    TArray<FVector> Locations;
    TArray<FString> GoalActorPaths;
    TArray<int32> GoalEntityUIDs;
    int32 NavigationMode = 0;
    FString FlowFieldPath;
    FFlowFieldLayerHandle FlowFieldLayer;
    TArray<FMBCustomPath> CustomPaths;
    int32 CustomPathMode = 0;
    FMBMoveFailCondition FailConditions;
    bool bCanInterrupt = false;
    int32 TargetUID = -1;
    bool bBehaviorsCanInterrupt = false;
    FAgentTaskVisualizationConfig Visualization;
    TArray<FAgentTaskAgentStateRecord> TrackedAgents;
    TArray<int32> AccumulatedFailedUIDs;
    bool bSuccessFired = false, bMergedShell = false;
    int32 ExecutorTaskID = 0;
};

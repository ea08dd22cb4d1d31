// Our transcription of the task records from MassBattle's documentation, not the plugin's file.
// FFlowFieldLayerHandle, FMBCustomPath, FMBMoveFailCondition and FAgentTaskVisualizationConfig
// are not public, so they stay undefined here and open in the schema.

#pragma once

/** The kind of order that a task carries out. */
UENUM()
enum class EBPTaskSnapshotType : uint8
{
    MoveTo,
    ChaseAttack,
};

/** One agent's progress in a task. */
USTRUCT()
struct FAgentTaskAgentStateRecord
{
    GENERATED_BODY()

    /** The entity's UID, which identifies this record. 0 is a real UID. */
    UPROPERTY()
    int32 UniqueID = -1;

    /** Where a MoveTo agent is heading. */
    UPROPERTY()
    FVector ResolvedGoalLocation = FVector::ZeroVector;

    /** Position in the task's goal array. */
    UPROPERTY()
    int32 GoalIndex = 0;

    /** Time gathered in the stuck window. */
    UPROPERTY()
    float StuckCheckTimer = 0.f;

    /** Where the stuck window opened. */
    UPROPERTY()
    FVector StuckCheckStartLocation = FVector::ZeroVector;

    /** The stuck window is open. */
    UPROPERTY()
    bool bStuckCheckStarted = false;

    /** MoveTo: a behaviour has paused the order. */
    UPROPERTY()
    bool bIsSuspended = false;

    /** MoveTo: the custom path being followed. */
    UPROPERTY()
    int32 CustomPathIndex = 0;

    /** The waypoint on that path. */
    UPROPERTY()
    int32 CurrentWaypointIndex = 0;

    /** 1 forward along the path, -1 back. */
    UPROPERTY()
    int32 PathDirection = 1;

    /** ChaseAttack with a soft lock: latched while the agent is on another target. */
    UPROPERTY()
    bool bWasOnInterruptedTarget = false;

    /** The shell that this agent was merged from; 0 for the task's own agents. */
    UPROPERTY()
    int32 OriginTaskID = 0;
};

/** One live task. */
USTRUCT()
struct FAgentTaskSnapshotRecord
{
    GENERATED_BODY()

    /** Picks the factory that rebuilds the task. */
    UPROPERTY()
    EBPTaskSnapshotType TaskType = EBPTaskSnapshotType::MoveTo;

    /** Identifies the task on every peer. May be negative. */
    UPROPERTY()
    int32 MyTaskID = 0;

    /** Class path of the Blueprint template that binds the events again. None: restored unbound. */
    UPROPERTY()
    FName TemplateKey = NAME_None;

    /** An EMBMoveGoalType. */
    UPROPERTY()
    int32 GoalType = 0;

    /** Goal locations. Normally empty once the task is active; a rebuild refills it. */
    UPROPERTY()
    TArray<FVector> Locations;

    /** Goal actors, looked up locally on restore. */
    UPROPERTY()
    TArray<FString> GoalActorPaths;

    /** Goal entities. */
    UPROPERTY()
    TArray<int32> GoalEntityUIDs;

    /** An ENavMode. */
    UPROPERTY()
    int32 NavigationMode = 0;

    /** The flow field, looked up locally on restore. */
    UPROPERTY()
    FString FlowFieldPath;

    UPROPERTY()
    FFlowFieldLayerHandle FlowFieldLayer;

    UPROPERTY()
    TArray<FMBCustomPath> CustomPaths;

    /** An ECustomPathMode. */
    UPROPERTY()
    int32 CustomPathMode = 0;

    UPROPERTY()
    FMBMoveFailCondition FailConditions;

    /** MoveTo: behaviours may interrupt. */
    UPROPERTY()
    bool bCanInterrupt = false;

    /** ChaseAttack: the target. */
    UPROPERTY()
    int32 TargetUID = -1;

    /** ChaseAttack: false is a hard lock, true a soft lock. */
    UPROPERTY()
    bool bBehaviorsCanInterrupt = false;

    UPROPERTY()
    FAgentTaskVisualizationConfig Visualization;

    UPROPERTY()
    TArray<FAgentTaskAgentStateRecord> TrackedAgents;

    /** Agents that have failed so far. */
    UPROPERTY()
    TArray<int32> AccumulatedFailedUIDs;

    /** Latch: OnAgentSuccess fires at most once. */
    UPROPERTY()
    bool bSuccessFired = false;

    /** The task is a dormant shell, left by a merge. */
    UPROPERTY()
    bool bMergedShell = false;

    /** For a shell: the task that runs its agents. */
    UPROPERTY()
    int32 ExecutorTaskID = 0;
};

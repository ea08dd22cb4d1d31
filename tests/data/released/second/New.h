
USTRUCT() struct FCollider { GENERATED_BODY()
    UPROPERTY() double Height = 180;
    UPROPERTY() double Radius = 40;
};
USTRUCT() struct FEntityHandle { GENERATED_BODY()
    UPROPERTY() int32 Index = 0;
    UPROPERTY() int32 Serial = 0;
};
USTRUCT() struct FDrawStream { GENERATED_BODY()
    UPROPERTY() int32 InitialSeed = 0;
    UPROPERTY() int32 Seed = 0;
};
USTRUCT() struct FLocating { GENERATED_BODY()
    UPROPERTY() FVector Location = FVector::ZeroVector;
    UPROPERTY() FVector PreLocation = FVector::ZeroVector;
};
USTRUCT() struct FRotating { GENERATED_BODY()
    UPROPERTY() float Yaw = 0;
};
USTRUCT() struct FHealth { GENERATED_BODY()
    UPROPERTY() float Current = 0;
    UPROPERTY() double Limit = 100;
};
USTRUCT() struct FTeam { GENERATED_BODY()
    UPROPERTY() int32 index = 0;
};
USTRUCT() struct FMoving { GENERATED_BODY()
    UPROPERTY() FVector CurrentVelocity = FVector::ZeroVector;
    UPROPERTY() bool bMovingToGoal = false;
    UPROPERTY() int32 ActiveMoveToTaskID = 0;
};
USTRUCT() struct FTracing { GENERATED_BODY()
    UPROPERTY() FEntityHandle TraceResult;
};
USTRUCT() struct FDebuffing { GENERATED_BODY()
    UPROPERTY() TArray<FEntityHandle> SlowCausers;
    UPROPERTY() TArray<int32> Stacks;
};
USTRUCT() struct FStatistics { GENERATED_BODY()
    UPROPERTY() int32 Kills = 0;
    UPROPERTY() FDrawStream RandomStream;
};
USTRUCT() struct FNaming { GENERATED_BODY()
    UPROPERTY() FString Callsign;
    UPROPERTY() FString Mesh;
    UPROPERTY() int32 Banner = 5;
};
USTRUCT() struct FAgentTag { GENERATED_BODY() };
USTRUCT() struct FDyingTag { GENERATED_BODY() };
USTRUCT() struct FEntityRecord { GENERATED_BODY()
    UPROPERTY() int32 UniqueID = -1;
    UPROPERTY() FEntityHandle Handle;
    UPROPERTY() FCollider Collider;
    UPROPERTY() int32 Morale = 3;
    UPROPERTY() TArray<FInstancedStruct> Fragments;
};
USTRUCT() struct FWorld { GENERATED_BODY()
    UPROPERTY() int32 Tick = 0;
    UPROPERTY() TArray<FEntityRecord> Entities;
};

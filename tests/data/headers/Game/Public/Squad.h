// One of each construct that reflected headers use.

#pragma once

#include "CoreMinimal.h"
#include "Squad.generated.h"

#define SQUAD_SIZE 3
#define SQUAD_ACCESSOR(Name) int32 Get##Name() const { return Name; }
#define SQUAD_START_AT(Type, Value) F##Type() { Rank = Value; }

DECLARE_DYNAMIC_MULTICAST_DELEGATE_OneParam(FOnRouted, int32, Survivors);

namespace Drill
{
    constexpr float Pace = 1.5f;
}

/** How a squad stands. */
UENUM(BlueprintType)
enum class EStance : uint8
{
    Line UMETA(DisplayName = "Line, (two deep)"),
    Wedge = 4,
    Square,  // against cavalry, mostly
    Ring = Wedge * 2 UMETA(Hidden),
};

UENUM(meta = (Bitflags, UseEnumValuesAsMaskValuesInEditor = "true"))
enum class EOrders : uint8
{
    None = 0,
    Hold = 1 << 0,
    Fire = 1 << 1,
};

UENUM()
enum EWeather { Weather_Dry, Weather_Wet };

UENUM()
namespace ETerrain
{
    enum Type : int { Plain = 1, Marsh };
}

USTRUCT()
struct FUnit : public FMassFragment
{
    GENERATED_USTRUCT_BODY()

    /**
     * Seniority;
     * higher commands lower.
     */
    UPROPERTY(EditAnywhere, Category = "Unit (core)", meta = (ClampMin = 0, ToolTip = "a; b}"))
    int32 Rank = 1;

    UPROPERTY() float Morale = 0.1f;  // From 0 to 1.

    UPROPERTY() FName Banner;

    SQUAD_ACCESSOR(Rank)
};

USTRUCT()
struct FOfficer : public FUnit
{
    GENERATED_BODY()
    SQUAD_START_AT(Officer, 9)
};

USTRUCT(BlueprintType)
struct GAME_API alignas(16) FSquad final : public FUnit, public ISomeInterface
{
    GENERATED_BODY()

public:
    FSquad();
    explicit FSquad(int32 InRank) { Rank = InRank; }
    ~FSquad() {}

    UPROPERTY() uint8 bVeteran : 1 = true;
    UPROPERTY() uint32 bRouted : 1;
    UPROPERTY() EStance Stance = EStance::Wedge;
    UPROPERTY() TEnumAsByte<enum EWeather> Weather = Weather_Wet;
    UPROPERTY() TEnumAsByte<ETerrain::Type> Terrain{ETerrain::Marsh};
    UPROPERTY() EOrders Orders = EOrders::Hold;
    UPROPERTY() float Pace = Drill::Pace * 2;
    UPROPERTY() int32 Files[SQUAD_SIZE] = {5, 6};
    UPROPERTY() TMap<FName, TArray<TObjectPtr<class AActor>>> Targets;
    UPROPERTY() TMap<int32, FString> Names = {{1, TEXT("one")}};
    UPROPERTY() TSet<int64> Seen;
    UPROPERTY() TArray<uint8> Blob;
    UPROPERTY() TOptional<double> Deadline;
    UPROPERTY() const class UTexture2D* Icon = nullptr;
    UPROPERTY() TSoftClassPtr<AActor> Reinforcement;
    UPROPERTY() FText Motto = FText::FromString("Hold // fast");
    UPROPERTY() FGuid Roster;
    UPROPERTY() FTransform Camp;
    UPROPERTY() FColor Tint = FColor(1, 2, 3);
    UPROPERTY() FGameplayTagContainer Tags;
    UPROPERTY() FUnit Leader;
    UPROPERTY(BlueprintAssignable); FOnRouted OnRouted;
    UPROPERTY() FRuntimeFloatCurve Fatigue;
    UPROPERTY() int32 Seed = FMath::Rand();

    UPROPERTY(Transient) int32 Cached = 0;

    UE_DEPRECATED(5.1, "Use Pace.")
    UPROPERTY()
    float Speed_DEPRECATED = 0;

#if WITH_EDITORONLY_DATA
    UPROPERTY() FString Remark;
#endif

#if 0
    UPROPERTY() int32 NeverCompiled;
#endif
    // UPROPERTY() int32 CommentedOut;

    int32 NotReflected = 0;

private:
    void Muster();
};

UCLASS()
class GAME_API UCampaignSave : public USaveGame
{
    GENERATED_BODY()

public:
    UCampaignSave(const FObjectInitializer& ObjectInitializer);

    UFUNCTION(BlueprintCallable)
    void Advance(int32 Days = 1);

    UPROPERTY(SaveGame) int32 Day;
    UPROPERTY(SaveGame) int32 Gold;
    UPROPERTY(SaveGame) EStance Stance;
    UPROPERTY(SaveGame) FVector Capital;
    UPROPERTY(SaveGame) FOfficer General;
    UPROPERTY(Config) int32 Difficulty = 2;
};

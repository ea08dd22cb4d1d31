// The first release wrote kiln.schema.json for this Windows-1252 header. Neither is ever edited.
UENUM(Flags) enum class EGlaze : uint8 { Bare = 0, Salt = 1, Ash = 2 };
namespace EShelf { enum Type { Low, High = 4, Count, Top = Count - 1 }; }
USTRUCT() struct FHeat : public FMassSparseFragment {
    UPROPERTY(SkipSerialization) int32 Peak = 3;
    float Drift = 0, Lag;
};
USTRUCT() struct FKiln : public FHeat {
    DECLARE_DELEGATE(FOnCool)
    TFunction<void(int32)> OnFire;
    static int32 Lit; using FId = int32; struct FLog { int32 Age; }; void Stoke() {}
    UPROPERTY() EGlaze Glaze = EGlaze::Bare;
    UPROPERTY() int32 Shelf = EShelf::Top;
    UPROPERTY() int32 Pots[EShelf::Count];
    UPROPERTY() int32 Floor = SHRT_MIN;
    UPROPERTY() FString Clay = TEXT("Grès");
    UPROPERTY() FHeat Last;
    UPROPERTY() FMassEntityHandle Potter;
    UPROPERTY() FPrimaryAssetId Design;
};

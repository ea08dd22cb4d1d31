// The schemas beside this header are what commit 93b98a9 wrote for it, one of them with
// `--root FCamp`. They stand for users' files, so none of the three is ever regenerated or edited.

UENUM()
enum class EWatch : uint8 { Day, Night };

USTRUCT()
struct FStores
{
    UPROPERTY() int32 Bread = 10;
    UPROPERTY() TMap<FName, int32> Extras;
    UPROPERTY() FIntRect Shelf;
    UPROPERTY() FUtf8String Keeper;
};

USTRUCT()
struct FPen : public FBox
{
    UPROPERTY() int32 Horses = 2;
};

USTRUCT()
struct FVisitor : public FSoftObjectPath
{
    UPROPERTY() FSoftObjectPath Home;
    UPROPERTY() float Patience;
};

USTRUCT()
struct FCamp
{
    // Counted at dusk.
    UPROPERTY() int32 Tents = 4;
    UPROPERTY() float Slope = 0.f;
    UPROPERTY() int32 Unset;
    UPROPERTY() EWatch Watch = EWatch::Day;
    UPROPERTY() FVector Gate = FVector(1, 2, 3);
    UPROPERTY() FStores Stores;
    UPROPERTY() FPen Pen;
    UPROPERTY() FBox Bounds{ForceInit};
    UPROPERTY() TArray<FTransform3f> Posts;
    UPROPERTY() TMap<FAnsiString, FInt64Point> Cells;
    UPROPERTY() FUtf8String Motto = UTF8TEXT("Hold");
    UPROPERTY() FVector_NetQuantize Fire;
    UPROPERTY() FUniqueNetIdRepl Owner;
    UPROPERTY() FInstancedStructContainer Guests;
    UPROPERTY() FBanner Banner;

    FCamp() { Stores.Bread = 12; }
};

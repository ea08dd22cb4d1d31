#include "Squad.h"

static const int32 StartingGold = 250;

FSquad::FSquad()
    : bRouted(false)
    , Stance{EStance::Square}
{
    Rank = 2;
    Muster();
}

void FSquad::Muster()
{
    Leader.Rank = 5;
}

UCampaignSave::UCampaignSave(const FObjectInitializer& ObjectInitializer)
    : Super(ObjectInitializer)
{
    Gold = StartingGold;
}

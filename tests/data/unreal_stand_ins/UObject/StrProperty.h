#pragma once

#include "UObject/UnrealType.h"

using FStrProperty = FStrStandIn;

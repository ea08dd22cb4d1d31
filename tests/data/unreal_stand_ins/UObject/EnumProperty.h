#pragma once

#include "UObject/UnrealType.h"

using FEnumProperty = FEnumStandIn;

#pragma once

#ifndef ENGINE_MINOR_VERSION
#define ENGINE_MINOR_VERSION 8
#endif
#define UE_VERSION_OLDER_THAN(Major, Minor, Patch) (ENGINE_MINOR_VERSION < Minor)

// In place of the header tool's output, Game.cpp reflects the types with Reflection.h.
#pragma once

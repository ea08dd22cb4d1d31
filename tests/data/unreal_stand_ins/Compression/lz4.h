// Writes a block that is one run of literals, which needs no library.
#pragma once

#include <algorithm>

inline int LZ4_compressBound(int Size) { return Size + Size / 255 + 16; }

inline int LZ4_compress_default(const char* Source, char* Target, int Size, int Capacity)
{
    if (Capacity < LZ4_compressBound(Size)) return 0;
    char* Next = Target;
    *Next++ = char(std::min(Size, 15) << 4);
    for (int Rest = Size - 15; Rest >= 0; Rest -= 255) *Next++ = char(std::min(Rest, 255));
    return int(std::copy_n(Source, Size, Next) - Target);
}

#pragma once

#include <cstdlib>

#include "CoreMinimal.h"

enum ECompressionFlags
{
    COMPRESS_NoFlags,
    COMPRESS_BiasSpeed
};

// Writes a zlib stream of stored blocks, which needs no library.
struct FCompression
{
    static constexpr int32 BlockSize = 0xFFFF;

    static int32 CompressMemoryBound(FName, int32 UncompressedSize)
    {
        return UncompressedSize + UncompressedSize / 100 + 64;
    }

    static bool CompressMemory(FName FormatName, void* CompressedBuffer, int32& CompressedSize,
        const void* UncompressedBuffer, int32 UncompressedSize, ECompressionFlags = COMPRESS_NoFlags)
    {
        const uint8* Input = static_cast<const uint8*>(UncompressedBuffer);
        std::vector<uint8> Stream{0x78, 0x01};
        for (int32 Start = 0; Start < UncompressedSize; Start += BlockSize)
        {
            const int32 Size = std::min(BlockSize, UncompressedSize - Start);
            const bool bLast = Start + Size == UncompressedSize;
            for (int32 Byte : {int32(bLast), Size, Size >> 8, ~Size, ~Size >> 8}) Stream.push_back(uint8(Byte));
            Stream.insert(Stream.end(), Input + Start, Input + Start + Size);
        }
        uint32 AdlerLow = 1, AdlerHigh = 0;
        for (int32 Index = 0; Index < UncompressedSize; ++Index)
        {
            AdlerLow = (AdlerLow + Input[Index]) % 65521;
            AdlerHigh = (AdlerHigh + AdlerLow) % 65521;
        }
        for (uint32 Byte : {AdlerHigh >> 8, AdlerHigh, AdlerLow >> 8, AdlerLow}) Stream.push_back(uint8(Byte));

        if (FormatName != NAME_Zlib || int32(Stream.size()) > CompressedSize || std::getenv("FAIL_COMPRESSION"))
            return false;
        CompressedSize = int32(Stream.size());
        std::copy(Stream.begin(), Stream.end(), static_cast<uint8*>(CompressedBuffer));
        return true;
    }
};

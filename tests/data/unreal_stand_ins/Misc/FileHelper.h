#pragma once

#include <filesystem>
#include <fstream>

#include "CoreMinimal.h"

struct FFileHelper
{
    static bool SaveArrayToFile(const TArray<uint8>& Array, const TCHAR* Filename)
    {
        const std::filesystem::path Path(Filename);
        std::error_code SeenWhenOpening;
        std::filesystem::create_directories(Path.parent_path(), SeenWhenOpening);
        std::ofstream File(Path, std::ios::binary);
        return File.write(reinterpret_cast<const char*>(Array.GetData()), Array.Num()).flush().good();
    }
};

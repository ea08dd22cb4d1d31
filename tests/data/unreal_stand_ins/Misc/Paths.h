#pragma once

#include <filesystem>

#include "CoreMinimal.h"

struct FPaths
{
    static FString ProjectSavedDir() { return TEXT("Saved"); }
    static FString ConvertRelativePathToFull(const FString& Path) { return std::filesystem::absolute(*Path).string(); }
    static FString LaunchDir() { return Setting("LAUNCH_DIR", "."); }
    static FString ConvertRelativePathToFull(const FString& Base, const FString& Path)
    {
        return std::filesystem::absolute(std::filesystem::path(*Base) / *Path).lexically_normal().string();
    }
    static FString MakeValidFileName(const FString& Name)
    {
        std::string Valid = Name.Ascii();
        std::erase(Valid, '/');
        return Valid;
    }
    static bool FileExists(const FString& Path)
    {
        std::error_code Unused;
        return std::filesystem::exists(*Path, Unused);
    }
};

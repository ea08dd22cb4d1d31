// Just enough of Unreal to compile and run the plugin. The calls take what the engine's take,
// less some optional parameters. The bodies are our own, and text is ASCII only.
#pragma once

#include <algorithm>
#include <cassert>
#include <cmath>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <cwchar>
#include <cwctype>
#include <fstream>
#include <functional>
#include <iostream>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "Containers/Array.h"

using uint8 = std::uint8_t;
using int8 = std::int8_t;
using uint16 = std::uint16_t;
using int16 = std::int16_t;
using uint64 = unsigned long long;
using uint32 = std::uint32_t;
using int32 = std::int32_t;
using int64 = long long;
using TCHAR = wchar_t;

#define TEXT(Literal) L##Literal
#define ensureMsgf(Condition, Message) assert((Condition) && Message)
#define TCHAR_TO_UTF8(Text) FString(Text).Ascii().c_str()
#define UTF8_TO_TCHAR(Text) *FString(std::string(Text))
#define DECLARE_LOG_CATEGORY_EXTERN(...)
#define DEFINE_LOG_CATEGORY(...)
#define UE_LOG(Category, Level, ...) (std::cerr << #Level ": " << FString::Printf(__VA_ARGS__).Ascii() << '\n')
#define UE_CLOG(Condition, ...)                                                                                        \
    if (Condition) UE_LOG(__VA_ARGS__)
#define THIRD_PARTY_INCLUDES_START
#define THIRD_PARTY_INCLUDES_END
#ifndef IS_MONOLITHIC
#define IS_MONOLITHIC 1
#endif
// The engine's is a constant. This one lets a single program play both sorts of build.
#define UE_BUILD_SHIPPING (std::getenv("SHIPPING") != nullptr)
#define UE_DEBUG_BREAK() std::raise(SIGTRAP)
#define MBSNAP_API
#define USTRUCT()
#define UPROPERTY(...)
#define GENERATED_BODY() static UScriptStruct* StaticStruct();

template <typename Signature>
using TFunction = std::function<Signature>;
template <typename Signature>
using TFunctionRef = std::function<Signature>;
template <typename T>
T&& MoveTemp(T& Value)
{
    return std::move(Value);
}

struct FMath
{
    template <typename T>
    static T Max(T A, T B)
    {
        return std::max(A, B);
    }
    template <typename T>
    static T Min(T A, T B)
    {
        return std::min(A, B);
    }
    static bool IsNaN(double Value) { return std::isnan(Value); }
};

template <typename T>
struct TUniquePtr : std::unique_ptr<T>
{
    void Reset(T* Other = nullptr) { this->reset(Other); }
    bool IsValid() const { return bool(*this); }
};

template <typename T, typename... Types>
TUniquePtr<T> MakeUnique(Types&&... Values)
{
    return {std::make_unique<T>(std::forward<Types>(Values)...)};
}

template <typename T>
using TOptional = std::optional<T>;

template <typename K, typename V>
struct TMap
{
    struct FPair
    {
        K Key;
        V Value;
    };
    std::vector<FPair> Pairs;

    V& FindOrAdd(const K& Key, const V& Value = V())
    {
        for (FPair& Pair : Pairs)
            if (Pair.Key == Key) return Pair.Value;
        return Pairs.emplace_back(FPair{Key, Value}).Value;
    }
    auto begin() { return Pairs.begin(); }
    auto end() { return Pairs.end(); }
};

class FString
{
    std::wstring Text;

public:
    FString(const TCHAR* InText = L"") : Text(InText) {}
    FString(const std::string& Ascii) : Text(Ascii.begin(), Ascii.end()) {}
    std::string Ascii() const { return {Text.begin(), Text.end()}; }  // not the engine's
    FString ReplaceCharWithEscapedChar() const { return *this; }
    FString ToLower() const
    {
        FString Lower = *this;
        for (TCHAR& One : Lower.Text) One = std::towlower(One);
        return Lower;
    }
    FString TrimStartAndEnd() const
    {
        const std::wstring Start = Text.substr(0, Text.find_last_not_of(L' ') + 1);
        return Start.c_str() + std::min(Start.find_first_not_of(L' '), Start.size());
    }
    bool IsEmpty() const { return Text.empty(); }
    FString& operator+=(const FString& Other) { return Text += Other.Text, *this; }
    const TCHAR* operator*() const { return Text.c_str(); }
    bool operator==(const FString& Other) const { return Text == Other.Text; }
    FString operator+(const FString& Other) const { return (Text + Other.Text).c_str(); }
    FString operator/(const FString& Other) const { return *this + L"/" + Other; }

    template <typename... Types>
    static FString Printf(const TCHAR* Format, Types... Values)
    {
        TCHAR Buffer[1024];
        std::wstring Wide = Format;
        if (const auto At = Wide.find(L"%s"); At != Wide.npos) Wide.insert(At + 1, L"l");
        std::swprintf(Buffer, std::size(Buffer), Wide.c_str(), Values...);
        return Buffer;
    }
};

// Return the environment's Variable, by which a test says what sort of machine this is, or else Default.
inline FString Setting(const char* Variable, const char* Default)
{
    return std::string(std::getenv(Variable) ? std::getenv(Variable) : Default);
}

struct FPlatformMisc
{
    static FString GetCPUBrand() { return Setting("CPU", "Stand-in CPU   "); }
    static FString GetEnvironmentVariable(const TCHAR* Name) { return Setting(FString(Name).Ascii().c_str(), ""); }
    static bool IsDebuggerPresent()
    {
        std::ifstream Status("/proc/self/status");
        std::string Word;
        while (Status >> Word && Word != "TracerPid:") continue;
        return Status >> Word && Word != "0";
    }
};

enum EName
{
    NAME_None,
    NAME_Zlib
};

// As in the engine, a name is an index that differs between processes, and has the case in which it was first met.
class FName
{
    static std::vector<FString>& Table()
    {
        static std::vector<FString> Texts{L"None", L"Zlib"};
        return Texts;
    }
    uint32 Index = NAME_None, Number = 0;

public:
    FName(EName Name = NAME_None) : Index(Name) {}
    FName(const TCHAR* Text)
    {
        while (Index < Table().size() && !(ToString().ToLower() == FString(Text).ToLower())) ++Index;
        if (Index == Table().size()) Table().push_back(Text);
    }
    bool operator==(const FName&) const = default;
    bool IsNone() const { return Index == NAME_None; }
    FString ToString() const { return Table()[Index]; }
    friend uint32 GetTypeHash(FName Name) { return Name.Index; }
};

class FArchive
{
public:
    virtual ~FArchive() = default;
    virtual void Serialize(void* Data, int64 Length) = 0;
    bool IsPersistent() const { return bPersistent; }
    bool ArNoDelta = false;
    bool ArNoIntraPropertyDelta = false;

protected:
    bool bPersistent = false;
};

struct FProperty;

// What a weak pointer watches. It ends with its object, whatever takes that object's address afterwards.
using FLifetime = std::shared_ptr<int>;

struct UStruct
{
    std::string Name;
    std::function<std::string(const void*)> Body;
    int32 Size = 0;
    std::vector<const FProperty*> Properties = {};
    FLifetime Lifetime = std::make_shared<int>();
    FName OwnName = *FString(Name);

    int32 GetStructureSize() const { return Size; }
    FName GetFName() const { return OwnName; }
    FString GetName() const { return std::wstring(Name.begin(), Name.end()).c_str(); }

    void SerializeTaggedProperties(FArchive& Ar, uint8* Data, UStruct*, uint8*) const
    {
        // The engine would leave members out, and a desync in them would go unseen.
        assert(Ar.ArNoDelta && Ar.ArNoIntraPropertyDelta && !Ar.IsPersistent());
        std::string Bytes = Body(Data);
        Ar.Serialize(Bytes.data(), Bytes.size());
    }
};

struct UScriptStruct : UStruct
{
    void SerializeItem(FArchive& Ar, void* Value, const void*)
    {
        SerializeTaggedProperties(Ar, static_cast<uint8*>(Value), this, nullptr);
    }
};

struct UClass : UStruct
{
};

// The tests run under AddressSanitizer, so any call on an object that has been deleted ends the program.
struct UObject
{
    UClass* GetClass() const { return Class; }
    FName GetFName() const { return Name; }
    UObject* GetOuter() const { return Outer; }
    FString GetPathName() const { return Outer ? Outer->GetPathName() + L"." + Name.ToString() : Name.ToString(); }
    bool IsFullNameStableForNetworking() const { return !bSpawned; }
    UClass* Class = nullptr;
    FName Name = {};
    UObject* Outer = nullptr;
    bool bSpawned = false;
    FLifetime Lifetime = std::make_shared<int>();
};

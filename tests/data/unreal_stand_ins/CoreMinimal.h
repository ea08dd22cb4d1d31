// Just enough of Unreal to compile and run the plugin. The calls take what the engine's take,
// less some optional parameters. The bodies are our own, and text is ASCII only.
#pragma once

#include <algorithm>
#include <cassert>
#include <cmath>
#include <cstdint>
#include <cwchar>
#include <cwctype>
#include <functional>
#include <iostream>
#include <map>
#include <memory>
#include <string>
#include <vector>

using uint8 = std::uint8_t;
using uint32 = std::uint32_t;
using int32 = std::int32_t;
using int64 = long long;
using TCHAR = wchar_t;

#define TEXT(Literal) L##Literal
#define ensureMsgf(Condition, Message) assert((Condition) && Message)
#define TCHAR_TO_UTF8(Text) FString(Text).Ascii().c_str()
#define DEFINE_LOG_CATEGORY_STATIC(...)
#define UE_LOG(Category, Level, ...) (std::cerr << #Level ": " << FString::Printf(__VA_ARGS__).Ascii() << '\n')
#define UE_CLOG(Condition, ...)                                                                                        \
    if (Condition) UE_LOG(__VA_ARGS__)
#define THIRD_PARTY_INCLUDES_START
#define THIRD_PARTY_INCLUDES_END
#define IS_MONOLITHIC 1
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
class TArray
{
    std::vector<T> Items;

public:
    TArray() = default;
    TArray(const T* First, int32 Count) : Items(First, First + Count) {}
    int32 Num() const { return int32(Items.size()); }
    T* GetData() { return Items.data(); }
    const T* GetData() const { return Items.data(); }
    T& operator[](int32 Index) { return Items.at(Index); }
    const T& operator[](int32 Index) const { return Items.at(Index); }
    void Add(const T& Item) { Items.push_back(Item); }
    void Remove(const T& Item) { std::erase(Items, Item); }
    bool Contains(const T& Item) const { return std::count(begin(), end(), Item); }
    T& Last() { return Items.at(Items.size() - 1); }
    T& AddDefaulted_GetRef() { return Items.emplace_back(); }
    void Append(const T* First, int32 Count) { Items.insert(Items.end(), First, First + Count); }
    void SetNumUninitialized(int32 Count) { Items.resize(Count); }
    void RemoveAt(int32 Index) { Items.erase(Items.begin() + Index); }
    void Empty() { Items.clear(); }
    auto begin() { return Items.begin(); }
    auto end() { return Items.end(); }
    auto begin() const { return Items.begin(); }
    auto end() const { return Items.end(); }
};

template <typename K, typename V>
class TMap
{
    struct FPair
    {
        K Key;
        V Value;
    };
    std::vector<FPair> Pairs;

public:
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
    bool IsEmpty() const { return Text.empty(); }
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

inline bool LexTryParseString(int32& Value, const TCHAR* Text) { return std::swscanf(Text, L"%d", &Value) == 1; }

enum EName
{
    NAME_None,
    NAME_Zlib
};

struct FName
{
    FName(EName InName) : Name(InName) {}
    FName(const TCHAR* InText) : Text(InText) {}
    bool operator==(const FName& Other) const { return Text.ToLower() == Other.Text.ToLower(); }
    EName Name = NAME_None;
    FString Text;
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

struct UStruct
{
    std::string Name;
    std::function<std::string(const void*)> Body;
    int32 Size = 0;
    std::vector<const FProperty*> Properties = {};

    int32 GetStructureSize() const { return Size; }
    FName GetFName() const { return *GetName(); }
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

struct UObject
{
    UClass* GetClass() const { return Class; }
    FString GetPathName() const { return Path; }
    bool IsFullNameStableForNetworking() const { return !bSpawned; }
    UClass* Class = nullptr;
    const TCHAR* Path = L"";
    bool bSpawned = false;
};

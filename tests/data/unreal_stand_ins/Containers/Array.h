// An array that lies in memory as the engine's does, so that reading one through reflection costs about the same.
#pragma once

#include <algorithm>
#include <cassert>
#include <cstdint>
#include <memory>
#include <utility>

struct FScriptArray
{
    void* Data = nullptr;
    std::int32_t Count = 0, Room = 0;
};

template <typename T>
class TArray : FScriptArray
{
    // Make room for Wanted items.
    void Reserve(int Wanted)
    {
        if (Wanted <= Room) return;
        Room = std::max(Wanted, 2 * Room);
        T* Moved = static_cast<T*>(::operator new(Room * sizeof(T)));
        std::uninitialized_move(begin(), end(), Moved);
        std::destroy(begin(), end());
        ::operator delete(std::exchange(Data, Moved));
    }

public:
    TArray() = default;
    TArray(const T* First, int Length) { Append(First, Length); }
    TArray(std::initializer_list<T> Items) : TArray(Items.begin(), int(Items.size())) {}
    TArray(const TArray& Other) : TArray(Other.GetData(), Other.Num()) {}
    TArray(TArray&& Other) : FScriptArray(std::exchange<FScriptArray>(Other, {})) {}
    TArray& operator=(TArray Other) { return std::swap<FScriptArray>(*this, Other), *this; }
    ~TArray() { Empty(), ::operator delete(Data); }

    int Num() const { return Count; }
    T* GetData() { return static_cast<T*>(Data); }
    const T* GetData() const { return static_cast<const T*>(Data); }
    T& operator[](int Index) { return assert(0 <= Index && Index < Count), GetData()[Index]; }
    const T& operator[](int Index) const { return assert(0 <= Index && Index < Count), GetData()[Index]; }
    T& Last() { return (*this)[Count - 1]; }
    bool Contains(const T& Item) const { return std::count(begin(), end(), Item); }
    void Add(const T& Item) { Append(&Item, 1); }
    T& AddDefaulted_GetRef() { return Reserve(Count + 1), *new (GetData() + Count++) T(); }
    void Append(const T* First, int Length)
    {
        Reserve(Count + Length);
        std::uninitialized_copy_n(First, Length, end());
        Count += Length;
    }
    void SetNumUninitialized(int Length) { Reserve(Length), Count = Length; }
    void Remove(const T& Item)
    {
        while (Contains(Item)) RemoveAt(int(std::find(begin(), end(), Item) - begin()));
    }
    void RemoveAt(int Index)
    {
        std::destroy_at(std::move(begin() + Index + 1, end(), begin() + Index));
        --Count;
    }
    void Empty() { std::destroy(begin(), end()), Count = 0; }
    T* begin() { return GetData(); }
    T* end() { return GetData() + Count; }
    const T* begin() const { return GetData(); }
    const T* end() const { return GetData() + Count; }
};

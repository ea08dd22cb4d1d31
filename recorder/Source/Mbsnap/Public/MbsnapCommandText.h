// Writes a player's command as a text for FMatchRecorder::Input. mbsnap compares the peers' texts, so one command must
// give the same text in every process, and two commands that differ in any bit must give two texts.
#pragma once

#include "CoreMinimal.h"

#include <type_traits>

namespace Mbsnap
{
    namespace Private
    {
        // Return a string in quotes, so that its spaces do not part it.
        inline FString TextOfPart(const FString& Text)
        {
            return FString::Printf(TEXT("\"%s\""), *Text.ReplaceCharWithEscapedChar());
        }

        // Return a name in lower case, since a name has the case in which its process first met it.
        inline FString TextOfPart(const FName& Name)
        {
            return Name.ToString().ToLower();
        }

        // Return a number, a bool or an enum. A float has enough digits to tell it from every other.
        template <typename T>
            requires std::is_arithmetic_v<T> || std::is_enum_v<T>
        FString TextOfPart(T Number)
        {
            if constexpr (std::is_floating_point_v<T>)
            {
                const double Real = Number;
                if (FMath::IsNaN(Real))
                {
                    return TEXT("nan");  // whose sign differs between processors
                }
                return std::is_same_v<T, float> ? FString::Printf(TEXT("%.9g"), Real)
                                                : FString::Printf(TEXT("%.17g"), Real);
            }
            else
            {
                return FString::Printf(TEXT("%lld"), static_cast<int64>(Number));
            }
        }

        // Return the Items of an array, as in "[1,2,3]".
        template <typename T>
        FString TextOfPart(const TArray<T>& Items)
        {
            FString Text = TEXT("[");
            for (int32 Index = 0; Index < Items.Num(); ++Index)
            {
                Text += Index == 0 ? TEXT("") : TEXT(",");
                Text += TextOfPart(Items[Index]);
            }
            return Text + TEXT("]");
        }
    }

    // Return the parts of a command with spaces between them, as in "move [7,8] [0.5,-2]". Each part is a name, a
    // string, a number, or an array of those.
    template <typename FirstType, typename... OtherTypes>
    FString CommandText(const FirstType& First, const OtherTypes&... Others)
    {
        FString Text = Private::TextOfPart(First);
        ((Text += TEXT(" "), Text += Private::TextOfPart(Others)), ...);
        return Text;
    }
}

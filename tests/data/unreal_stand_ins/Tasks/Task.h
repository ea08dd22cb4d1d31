#pragma once

#include <future>

#include "CoreMinimal.h"

namespace UE::Tasks
{
    enum class ETaskPriority
    {
        Normal,
        BackgroundHigh,
        BackgroundNormal
    };

    template <typename ResultType>
    struct TTask
    {
        bool IsValid() const { return Future.valid(); }
        void Wait() const { Future.wait(); }
        auto& GetResult() { return const_cast<ResultType&>(Future.get()); }
        std::shared_future<ResultType> Future;
    };

    template <typename TaskBodyType>
    TTask<std::invoke_result_t<TaskBodyType>> Launch(
        const TCHAR*, TaskBodyType&& TaskBody, ETaskPriority = ETaskPriority::Normal)
    {
        return {std::async(std::launch::async, std::forward<TaskBodyType>(TaskBody))};
    }
}

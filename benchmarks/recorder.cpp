// What the recorder costs, for 10,000 entities of 400 bytes and 50 members. benchmarks/recorder.py runs it.
//   recorder cost                          prints milliseconds for each tick, as medians
//   recorder hour FILE ENTITIES FAULT_TICK records an hour; a client, if the tick is not 0

#include "MbsnapRecorder.h"

#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <lz4.h>
#include <thread>

namespace
{
    using Mbsnap::Kind;
    using Mbsnap::Member;
    constexpr std::size_t TypeCount = 10;
    constexpr std::size_t ChunkSize = 250;

    struct FFragment
    {
        std::array<double, 4> Values;
        std::int64_t Count;
    };

    struct FNaming
    {
        std::vector<std::int32_t> Near;
        std::string Name;
    };

    struct FWorld
    {
        explicit FWorld(std::size_t Count)
            : Ids(Count), Names(Count)
        {
            for (std::size_t Row = 0; Row < Count; ++Row)
            {
                Ids[Row] = static_cast<std::int32_t>(Row);
                Names[Row] = {{Ids[Row] + 1, Ids[Row] + 2, 7, 9}, "Archer_" + std::to_string(Row)};
                for (std::vector<FFragment>& Column : Columns)
                {
                    Column.push_back({{Ids[Row] * 1.37, Ids[Row] * -0.61, 90, 1}, Ids[Row] % 7});
                }
            }
        }

        // Twenty members change in every tick, and ten in every eighth.
        void Step(std::int64_t Tick)
        {
            for (std::vector<FFragment>& Column : Columns)
            {
                for (FFragment& One : Column)
                {
                    One.Values[0] += 0.013;
                    One.Values[1] += One.Values[0] / 977;
                    One.Count += Tick % 8 == 0 ? 1 : 0;
                }
            }
        }

        std::vector<std::int32_t> Ids;
        std::array<std::vector<FFragment>, TypeCount> Columns;
        std::vector<FNaming> Names;
    };

    struct FRecording
    {
        FRecording(const char* Path, const Mbsnap::RecorderOptions& Options)
            : Recorder(Path, 90, Options)
        {
            const std::vector<Member> Members{{"X", Kind::Double, 0}, {"Y", Kind::Double, 8}, {"Z", Kind::Double, 16}, {"W", Kind::Double, 24}, {"Count", Kind::Int64, 32}};
            for (std::size_t At = 0; At < TypeCount; ++At)
            {
                Types.push_back(Recorder.AddType("Part" + std::to_string(At), sizeof(FFragment), Members));
            }
        }

        void AddNames()
        {
            const auto Near = [](const void* Address, std::string& Out)
            {
                const auto& Items = *static_cast<const std::vector<std::int32_t>*>(Address);
                Mbsnap::Append(Out, Items.data(), Items.size());
            };
            const auto Name = [](const void* Address, std::string& Out)
            {
                Out += *static_cast<const std::string*>(Address);
            };
            Types.push_back(Recorder.AddType("Naming", sizeof(FNaming), {Member::List("Near", Kind::Int32, 0, sizeof(FNaming::Near), Near), Member::Text("Name", sizeof(FNaming::Near), sizeof(FNaming::Name), Name)}));
        }

        // A chunk at a time, as Mass holds them.
        void Record(const FWorld& World, std::int64_t Tick)
        {
            Recorder.Begin(Tick);
            for (std::size_t Start = 0; Start < World.Ids.size(); Start += ChunkSize)
            {
                for (std::size_t At = 0; At < Types.size(); ++At)
                {
                    const void* Column = At < TypeCount ? static_cast<const void*>(&World.Columns[At][Start]) : &World.Names[Start];
                    Recorder.Add(Types[At], &World.Ids[Start], Column, std::min(ChunkSize, World.Ids.size() - Start));
                }
            }
            Recorder.End();
        }

        Mbsnap::FlightRecorder Recorder;
        std::vector<Mbsnap::FlightRecorder::Type> Types;
    };

    class FWorker
    {
    public:
        ~FWorker()
        {
            Run(nullptr);
            Thread.join();
        }

        void Run(std::function<void()> Task)
        {
            const std::lock_guard<std::mutex> Guard(Lock);
            Tasks.push_back(std::move(Task));
            Wake.notify_one();
        }

    private:
        std::function<void()> Next()
        {
            std::unique_lock<std::mutex> Guard(Lock);
            while (Tasks.empty())
            {
                Wake.wait(Guard);
            }
            std::function<void()> Task = std::move(Tasks.front());
            Tasks.pop_front();
            return Task;
        }

        std::mutex Lock;
        std::condition_variable Wake;
        std::deque<std::function<void()>> Tasks;
        std::thread Thread{[this]
        {
            while (const std::function<void()> Task = Next())
            {
                Task();
            }
        }};
    };

    bool Lz4(const std::string& Raw, std::string& Out)
    {
        Out.resize(static_cast<std::size_t>(LZ4_compressBound(static_cast<int>(Raw.size()))));
        Out.resize(static_cast<std::size_t>(LZ4_compress_default(Raw.data(), Out.data(), static_cast<int>(Raw.size()), static_cast<int>(Out.size()))));
        return !Out.empty();
    }

    double Milliseconds(const std::function<void()>& Work)
    {
        const auto Start = std::chrono::steady_clock::now();
        Work();
        return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - Start).count();
    }

    // Copies and recorded ticks take turns, each after a step of the world. The first 100 fill the ring.
    void Measure(const char* Name, bool bWorker, bool bNames, bool bLz4)
    {
        FWorker Worker;
        Mbsnap::RecorderOptions Options;
        if (bWorker)
        {
            Options.Worker = [&Worker](std::function<void()> Task)
            {
                Worker.Run(std::move(Task));
            };
        }
        Options.Compress = bLz4 ? Lz4 : nullptr;
        FRecording Recording("cost.mbrec", Options);
        if (bNames)
        {
            Recording.AddNames();
        }
        FWorld World(10000);
        auto Copy = World.Columns;
        std::array<std::vector<double>, 2> Times;
        for (std::int64_t Tick = 0; Tick < 600; ++Tick)
        {
            World.Step(Tick);
            const double Time = Milliseconds([&]
            {
                Tick % 2 == 0 ? static_cast<void>(Copy = World.Columns) : Recording.Record(World, Tick / 2);
            });
            Times[Tick % 2 == 0 ? 0 : 1].insert(Times[Tick % 2 == 0 ? 0 : 1].end(), Tick < 200 ? 0 : 1, Time);
            Recording.Recorder.Wait();  // so that no frame is dropped, which would cost nothing
        }
        std::sort(Times[0].begin(), Times[0].end());
        std::sort(Times[1].begin(), Times[1].end());
        std::printf("%s\t%.3f\t%.3f\n", Name, Times[1][100], Times[0][100]);
    }

    // The size of sums does not depend on the number of entities. A client's last type is cosmetic.
    void RecordHour(const char* Path, std::size_t Entities, std::int64_t FaultTick)
    {
        FRecording Recording(Path, {});
        FWorld World(Entities);
        for (std::int64_t Tick = 0; Tick < 108000; ++Tick)
        {
            World.Step(Tick);
            World.Columns.back()[0].Values[0] += FaultTick != 0 ? 1 : 0;
            World.Columns[3][37].Values[0] += FaultTick != 0 && Tick == FaultTick ? 1e-9 : 0;
            Recording.Record(World, Tick);
        }
    }
}

int main(int Count, char** Arguments)
{
    if (Count == 5)
    {
        RecordHour(Arguments[2], std::stoul(Arguments[3]), std::stoll(Arguments[4]));
        return 0;
    }
    Measure("The game thread, with a worker", true, false, false);
    Measure("Copy and sums inline", false, false, false);
    Measure("The game thread, with a worker, and an array and a name in each entity", true, true, false);
    Measure("Inline, with that array and name", false, true, false);
    Measure("The game thread, with a worker and LZ4", true, false, true);
    Measure("Inline, with LZ4", false, false, true);
}

// Records six ticks on two peers. On the client, a reader throws in ticks 2 and 4, and the game
// itself in tick 6, between two calls of Add.

#include "MbsnapRecorder.h"

#include <stdexcept>

namespace
{
    // Record the six ticks at Path. With bThrows, the last exception leaves this function while a frame is open.
    void Play(const std::string& Path, bool bThrows)
    {
        std::int64_t Tick = 0;
        const auto ReadName = [&](const void* Address, std::string& Out)
        {
            if (bThrows && (Tick == 2 || Tick == 4))
            {
                throw std::runtime_error("the reader");
            }
            Out += *static_cast<const std::string*>(Address);
        };
        Mbsnap::FlightRecorder Recorder(Path, 90);
        const auto Name = Mbsnap::Member::Text("Name", 0, sizeof(std::string), ReadName);
        const auto Named = Recorder.AddType("Named", sizeof(std::string), {Name});
        const auto Alive = Recorder.AddTag("Alive");
        const std::array<std::int32_t, 2> Ids{7, 8};
        const std::array<std::string, 2> Names{"Archer", "Knight"};
        for (Tick = 1; Tick <= 6; ++Tick)
        {
            Recorder.Begin(Tick);
            try
            {
                if (Tick == 4)
                {
                    Recorder.AddShared(Named, Ids.data(), Names.data(), 2);
                }
                else
                {
                    Recorder.Add(Named, Ids.data(), Names.data(), 2);
                }
            }
            catch (const std::runtime_error&)
            {
                Recorder.Note(Tick, "the game goes on");
            }
            if (bThrows && Tick == 6)
            {
                throw std::runtime_error("the game");
            }
            Recorder.Add(Alive, Ids.data(), nullptr, 2);
            Recorder.End();
            Recorder.Flush();
        }
    }
}

// Record both peers in the current folder. Exit with 0 only if the client's exception came through.
int main()
{
    Play("Server.mbrec", false);
    try
    {
        Play("Client.mbrec", true);
    }
    catch (const std::runtime_error&)
    {
        return 0;
    }
    return 1;
}

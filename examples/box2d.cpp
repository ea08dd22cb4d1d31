// Records two Box2D worlds that start alike. One is rebuilt in mid-match from its bodies' state, as a
// resync would rebuild it. That loses the contacts that Box2D carries from step to step, so they part.
//
//   g++ -std=c++17 -O2 -Irecorder examples/box2d.cpp -lbox2d -o box2d
//   ./box2d FOLDER BODIES TICKS REBUILD_TICK     0 for no rebuild

#include "MbsnapRecorder.h"

#include <box2d/box2d.h>
#include <cstdio>

namespace
{
    using Mbsnap::Kind;

    struct FBody
    {
        b2Vec2 Position;
        float Angle;
        b2Vec2 Velocity;
        float Spin;
        std::int32_t Awake;
    };

    class FPeer
    {
    public:
        FPeer(const std::string& Path, const std::vector<FBody>& Start)
            : Recorder(Path, 20)
        {
            const std::vector<Mbsnap::Member> Vector{{"X", Kind::Float, offsetof(b2Vec2, x)}, {"Y", Kind::Float, offsetof(b2Vec2, y)}};
            Body = Recorder.AddType("Body", sizeof(FBody),
                {{"Position", Vector, offsetof(FBody, Position)},
                    {"Angle", Kind::Float, offsetof(FBody, Angle)},
                    {"Velocity", Vector, offsetof(FBody, Velocity)},
                    {"Spin", Kind::Float, offsetof(FBody, Spin)},
                    {"Awake", Kind::Int32, offsetof(FBody, Awake)}});
            Build(Start);
        }

        void Build(const std::vector<FBody>& State)
        {
            World = std::make_unique<b2World>(b2Vec2(0, -10));
            Bodies.clear();
            Ids.clear();
            const b2BodyDef Ground;
            b2PolygonShape Box;
            Box.SetAsBox(1000, 1);
            World->CreateBody(&Ground)->CreateFixture(&Box, 0);
            Box.SetAsBox(0.5F, 0.5F);
            for (const FBody& One : State)
            {
                b2BodyDef Made;
                Made.type = b2_dynamicBody;
                Made.position = One.Position;
                Made.angle = One.Angle;
                Made.linearVelocity = One.Velocity;
                Made.angularVelocity = One.Spin;
                Made.awake = One.Awake != 0;
                Ids.push_back(static_cast<std::int32_t>(Bodies.size()));
                Bodies.push_back(World->CreateBody(&Made));
                Bodies.back()->CreateFixture(&Box, 1);
            }
        }

        std::vector<FBody> Step(int Tick)
        {
            World->Step(1.0F / 30, 8, 3);
            std::vector<FBody> State;
            State.reserve(Bodies.size());
            for (const b2Body* One : Bodies)
            {
                State.push_back({One->GetPosition(), One->GetAngle(), One->GetLinearVelocity(), One->GetAngularVelocity(), One->IsAwake() ? 1 : 0});
            }
            Recorder.Begin(Tick);
            Recorder.Add(Body, Ids.data(), State.data(), State.size());
            Recorder.End();
            return State;
        }

        Mbsnap::FlightRecorder Recorder;

    private:
        Mbsnap::FlightRecorder::Type Body{};
        std::unique_ptr<b2World> World;
        std::vector<b2Body*> Bodies;
        std::vector<std::int32_t> Ids;
    };

    // Leaning stacks of five, which fall into each other.
    std::vector<FBody> Stacks(int Count)
    {
        std::vector<FBody> State;
        for (int Id = 0; Id < Count; ++Id)
        {
            const int Stack = Id / 5;
            const auto Level = static_cast<float>(Id % 5);
            const b2Vec2 Position(static_cast<float>(Stack) * 2.5F + Level * 0.3F, 2 + Level * 1.4F);
            State.push_back({Position, static_cast<float>(Id % 7) * 0.05F, {0, 0}, 0, 1});
        }
        return State;
    }
}

int main(int Count, char** Arguments)
{
    if (Count != 5)
    {
        std::puts("Usage: box2d FOLDER BODIES TICKS REBUILD_TICK");
        return 2;
    }
    const std::string Folder = Arguments[1];
    const std::vector<FBody> Start = Stacks(std::stoi(Arguments[2]));
    FPeer Server(Folder + "/Server.mbrec", Start);
    FPeer Client(Folder + "/Client.mbrec", Start);
    int Parted = 0;
    for (int Tick = 1; Tick <= std::stoi(Arguments[3]); ++Tick)
    {
        const std::vector<FBody> Theirs = Server.Step(Tick);
        const std::vector<FBody> Ours = Client.Step(Tick);
        // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): a desync is a difference of bits
        if (Parted == 0 && std::memcmp(Ours.data(), Theirs.data(), Ours.size() * sizeof(FBody)) != 0)
        {
            Parted = Tick;
        }
        if (Tick == std::stoi(Arguments[4]))
        {
            Client.Recorder.Note(Tick, "resync");
            Client.Build(Theirs);
        }
    }
    std::printf(Parted != 0 ? "The worlds part at tick %d\n" : "The worlds never part\n", Parted);
    return Server.Recorder.Flush() && Client.Recorder.Flush() ? 0 : 2;
}

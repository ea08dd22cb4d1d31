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

    // The state of one body: what is recorded, and all that a rebuild gets.
    struct FBody
    {
        b2Vec2 Position;
        float Angle;
        b2Vec2 Velocity;
        float Spin;
        std::int32_t Awake;
    };

    // Return the members of FBody, as the recorder wants them described.
    std::vector<Mbsnap::Member> BodyMembers()
    {
        const std::vector<Mbsnap::Member> Vector{
            {"X", Kind::Float, offsetof(b2Vec2, x)},
            {"Y", Kind::Float, offsetof(b2Vec2, y)},
        };
        return {
            {"Position", Vector, offsetof(FBody, Position)},
            {"Angle", Kind::Float, offsetof(FBody, Angle)},
            {"Velocity", Vector, offsetof(FBody, Velocity)},
            {"Spin", Kind::Float, offsetof(FBody, Spin)},
            {"Awake", Kind::Int32, offsetof(FBody, Awake)},
        };
    }

    // One player's world, and its recording.
    class FPeer
    {
    public:
        static constexpr std::size_t TicksToKeep = 20;

        // Start a world with the bodies in Start, and a recording of it at Path.
        FPeer(const std::string& Path, const std::vector<FBody>& Start)
            : Recorder(Path, TicksToKeep), BodyType(Recorder.AddType("Body", sizeof(FBody), BodyMembers()))
        {
            Build(Start);
        }

        // Replace the world with a new one that has the ground, and a box for each body in State.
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
            for (const FBody& Body : State)
            {
                b2BodyDef Definition;
                Definition.type = b2_dynamicBody;
                Definition.position = Body.Position;
                Definition.angle = Body.Angle;
                Definition.linearVelocity = Body.Velocity;
                Definition.angularVelocity = Body.Spin;
                Definition.awake = Body.Awake != 0;
                Ids.push_back(static_cast<std::int32_t>(Bodies.size()));
                Bodies.push_back(World->CreateBody(&Definition));
                Bodies.back()->CreateFixture(&Box, 1);
            }
        }

        // Simulate one tick, record the bodies as the frame of Tick, and return their state.
        std::vector<FBody> Step(int Tick)
        {
            World->Step(1.0F / 30, 8, 3);
            std::vector<FBody> State;
            State.reserve(Bodies.size());
            for (const b2Body* Body : Bodies)
            {
                State.push_back({Body->GetPosition(), Body->GetAngle(), Body->GetLinearVelocity(),
                    Body->GetAngularVelocity(), Body->IsAwake() ? 1 : 0});
            }
            Recorder.Begin(Tick);
            Recorder.Add(BodyType, Ids.data(), State.data(), State.size());
            Recorder.End();
            return State;
        }

        Mbsnap::FlightRecorder Recorder;

    private:
        Mbsnap::FlightRecorder::Type BodyType;
        std::unique_ptr<b2World> World;
        std::vector<b2Body*> Bodies;
        std::vector<std::int32_t> Ids;
    };

    // Return Count bodies in leaning stacks of five, which fall into each other.
    std::vector<FBody> Stacks(int Count)
    {
        std::vector<FBody> State;
        for (int Id = 0; Id < Count; ++Id)
        {
            const int Stack = Id / 5;
            const auto Level = static_cast<float>(Id % 5);
            const b2Vec2 Position(static_cast<float>(Stack) * 2.5F + Level * 0.3F, 2 + Level * 1.4F);
            const float Angle = static_cast<float>(Id % 7) * 0.05F;
            State.push_back({Position, Angle, {0, 0}, 0, 1});
        }
        return State;
    }

    // Return whether two states of the same bodies agree in every bit, as lockstep needs them to.
    bool AreInSync(const std::vector<FBody>& One, const std::vector<FBody>& Other)
    {
        // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): a desync is a difference of bits
        return std::memcmp(One.data(), Other.data(), One.size() * sizeof(FBody)) == 0;
    }
}

// Play and record the match, and print when its worlds part. Exit with 2 for wrong arguments or a failed write.
int main(int ArgumentCount, char** Arguments)
{
    if (ArgumentCount != 5)
    {
        std::puts("Usage: box2d FOLDER BODIES TICKS REBUILD_TICK");
        return 2;
    }
    const std::string Folder = Arguments[1];
    const std::vector<FBody> Start = Stacks(std::stoi(Arguments[2]));
    const int LastTick = std::stoi(Arguments[3]);
    const int RebuildTick = std::stoi(Arguments[4]);

    FPeer Server(Folder + "/Server.mbrec", Start);
    FPeer Client(Folder + "/Client.mbrec", Start);
    int FirstBadTick = 0;
    for (int Tick = 1; Tick <= LastTick; ++Tick)
    {
        const std::vector<FBody> ServerState = Server.Step(Tick);
        const std::vector<FBody> ClientState = Client.Step(Tick);
        if (FirstBadTick == 0 && !AreInSync(ClientState, ServerState))
        {
            FirstBadTick = Tick;
        }
        if (Tick == RebuildTick)
        {
            Client.Recorder.Note(Tick, "resync");
            Client.Build(ServerState);
        }
    }
    if (FirstBadTick == 0)
    {
        std::puts("The worlds never part");
    }
    else
    {
        std::printf("The worlds part at tick %d\n", FirstBadTick);
    }
    return Server.Recorder.Flush() && Client.Recorder.Flush() ? 0 : 2;
}

// One peer under the plugin's recorder, wired as in the manual: Match PEER ACTION...
// An action may have one argument, after an equals sign. Peers whose names start with "Client" make the faults.
#include "HAL/IConsoleManager.h"
#include "MatchWorld.h"
#include "PluginExample.h"  // the test cuts it from docs/unreal.md

namespace
{
    using FActions = std::map<std::string, std::function<void(const std::string& Argument)>>;

    struct FGame
    {
        FString Peer;
        FWorld World{Peer.Ascii().starts_with("Client")};
        FDesyncHunt Hunt = {};
        int64 Tick = 0;
        FActions Actions = {};

        // Let Name stand for Action, which may take the argument.
        void Define(const char* Name, auto Action)
        {
            if constexpr (std::is_invocable_v<decltype(Action)>)
                Actions[Name] = [Action](const std::string&) { Action(); };
            else
                Actions[Name] = Action;
        }

        // Let Name stand for a Fault, which only a client makes.
        void DefineFault(const char* Name, std::function<void()> Fault)
        {
            Define(Name, [this, Fault] { World.bIsClient ? Fault() : void(); });
        }

        void DefineRecorderCalls()
        {
            auto& Recorder = Hunt.Recorder;
            Define("start", [&] { Recorder->Start(); });
            Define("stop", [&] { Recorder->Stop(); });
            Define("destroy", [&] { Recorder.Reset(); });
            Define("end", [&] { Hunt.EndMatch(); });
            Define("record", [&] { Hunt.EndTick(Tick, World.Tasks); });
            Define("checkpoint", [&] { Recorder->Checkpoint(Tick, L"Movement"); });
            Define("unchanged", [&] { Recorder->CheckUnchanged(Tick, L"Rendering", World.Tasks); });
            DefineFault("note", [&] { Recorder->Note(Tick, L"a lag spike"); });
            Define("fact", [&](const std::string& Value) { Recorder->Fact(L"mods", Value); });
            Define("flush", [&] { std::cout << Recorder->Flush(); });
            Define("failed", [&] { Recorder->Wait(), std::cout << Recorder->HasFailed(); });
            Define("resync", [&] { Hunt.OnResync(Tick); });
            Define("skip-nothing", [&] { Recorder->Skipped.Empty(); });
            Define("listen", [&] { Recorder->OnMismatch = [](int64 At) { std::cout << "heard " << At << '\n'; }; });
            Define("quit-on-mismatch", [&] { Recorder->OnMismatch = [&](int64) { Recorder.Reset(); }; });
            Define("check", [&](const std::string& TickAndSum)
            { Hunt.OnTheirSum(std::stoll(TickAndSum), std::stoull(TickAndSum.substr(TickAndSum.find(':') + 1))); });
            Define("rewind", [&]
            {
                Recorder->Rewind(--Tick);
                for (FHealth& Health : World.Healths) ++Health.Current;
            });
            // The argument is the id of the last of many units, or empty for an order to two.
            Define("command", [&](const std::string& LastUnit)
            {
                FMassBattleNetCommand Command{
                    World.bIsClient ? L"MOVE" : L"Move", int32(Tick), 2, {L"Queue"}, {7, 8}, {0.1F, -0.0F, -NAN}};
                for (int32 Id = 9; !LastUnit.empty() && Id < 2000; ++Id) Command.IntPayload.Add(Id);
                if (!LastUnit.empty()) Command.IntPayload.Add(std::stoi(LastUnit));
                Hunt.OnCommand(Command);
            });
        }

        // Each of these takes "empty" or "processor" for a sort of query that cannot be run here.
        void DefineQueries()
        {
            const auto MakeQuery = [this](const std::string& Sort)
            {
                static UMassProcessor Processor;
                FMassEntityQuery Query(World.Manager);
                if (Sort == "processor") Query.RegisterWithProcessor(Processor);
                if (Sort != "empty") Query.AddRequirement<FDeterminism>(EMassFragmentAccess::ReadOnly);
                return Query;
            };
            Define("give-query", [this, MakeQuery](const std::string& Sort)
            {
                const auto IdOf = [this](FMassEntityHandle Entity)
                { return World.Manager->GetFragmentDataPtr<FDeterminism>(Entity)->UniqueID; };
                Hunt.Recorder = MakeUnique<Mbsnap::FMatchRecorder>(Peer, *World.Manager, MakeQuery(Sort), IdOf);
            });
            Define("run-query", [this, MakeQuery](const std::string& Sort)
            {
                FMassExecutionContext Context(*World.Manager, 0, false);
                MakeQuery(Sort).ForEachEntityChunk(Context, [](FMassExecutionContext&) {});
            });
        }

        void DefineChanges()
        {
            FHolders& Held = World.Holders[World.RowOf[2]];
            Define("step", [&]
            {
                ++Tick;
                for (FHealth& Health : World.Healths) --Health.Current;
            });
            Define("unname", [&] { World.Ids[World.RowOf[0]] = World.Ids[World.RowOf[4]] = {-1}; });
            Define("collect", [&] { World.Doomed.reset(); });
            Define("follow", [&] { std::cout << Held.Raw->GetPathName().Ascii(); });
            Define("shuffle", [&](const std::string& Seed) { World.Shuffle(std::stoi(Seed)); });
            Define("far-task", [&] { World.Task(60).MyTaskID = 2'000'000'000; });
            Define("repeat-task-id", [&] { World.Task(60).MyTaskID = 50; });
            Define("no-tasks", [&] { World.Tasks.Empty(); });
            Define("in-editor", [&] { World.Task(50).GoalActorPaths = {World.Placed->GetPathName()}; });
            Define("track-twice", [&]
            {
                FAgentTaskAgentStateRecord& Agent = World.Task(60).TrackedAgents.AddDefaulted_GetRef();
                Agent.UniqueID = 3, Agent.bIsSuspended = true;
            });
            DefineFault("hurt", [&] { --World.Healths[World.RowOf[4]].Current; });  // the planted fault
            DefineFault("nudge", [&] { Held.Orders[0].Delay = std::nextafter(0.1F, 1.0F); });
            DefineFault("retarget", [&] { Held.Effects[1].Orders[1].Target = World.HandleOf(1); });
            DefineFault("regroup", [&] { std::swap(Held.Effects[0].Orders, Held.Effects[1].Orders); });
            DefineFault("lengthen", [&] { Held.Path.Add({}); });
            DefineFault("reverse", [&] { std::swap(Held.Path[0], Held.Path[1]); });
            DefineFault("reword", [&] { Held.Words = {L"a", L", b"}; });
            DefineFault("repose", [&] { Held.Poses.FindOrAdd(1) = L"Wave"; });
            DefineFault("grow", [&] { ++Held.Tree.Children[0].Children[0].Value; });
            DefineFault("hide", [&] { World.Numbers[World.RowOf[2]].Hidden = 1; });
            DefineFault(
                "flag", [&] { World.Numbers[World.RowOf[2]].U32 ^= 0x10, World.Numbers[World.RowOf[3]].U32 ^= 0x20; });
            DefineFault("skip-goal", [&] { World.Task(50).TrackedAgents[0].GoalIndex = 1; });  // of agent 3
            DefineFault("resume-other", [&]  // of the two tasks that track agent 3
            { std::swap(World.Task(50).TrackedAgents[0].bIsSuspended, World.Task(60).TrackedAgents[0].bIsSuspended); });
            DefineFault("succeed", [&] { World.Task(50).bSuccessFired = true; });
            DefineFault("move-goal", [&] { World.Task(50).Locations[1].Y = 0; });
            DefineFault("lose-goals", [&] { World.Task(50).Locations.Empty(); });
            DefineFault("show-task", [&] { World.Task(50).Visualization.bEnable = true; });
            DefineFault("lose-task", [&] { World.Tasks.RemoveAt(0); });  // which is 60
            DefineFault("lose-agent", [&] { World.Task(50).TrackedAgents.RemoveAt(0); });
            DefineFault("hand-over", [&] { std::swap(World.Task(-7).TrackedAgents, World.Task(60).TrackedAgents); });
        }
    };
}

// Play the actions on the command line. The checksums that the game would send are printed as TICK:SUM.
int main(int Count, char** Arguments)
{
    FGame Game{std::string(Arguments[1])};
    Game.DefineRecorderCalls();
    Game.DefineQueries();
    Game.DefineChanges();
    Game.Hunt.SendToOtherPeers = [](int64 Tick, uint64 Sum) { std::cout << Tick << ':' << Sum << '\n'; };
    Game.Hunt.BeginMatch(*Game.World.Manager, Setting("MATCH", ""), Game.Peer);
    Game.Hunt.Recorder->Skipped.Add(FVisualizing::StaticStruct());
    for (const std::string Action : std::span(Arguments + 2, Count - 2))
    {
        const std::string Name = Action.substr(0, Action.find('='));
        const std::string Argument = Name == Action ? "" : Action.substr(Name.size() + 1);
        if (Name.starts_with("mbsnap."))
            FAutoConsoleCommand::All.at(Name)(Argument.empty() ? TArray<FString>() : TArray<FString>{Argument});
        else
            Game.Actions.at(Name)(Argument);
    }
}

#include "MbsnapSettings.h"

#include "MbsnapMatchRecorder.h"
#include "Misc/App.h"
#include "Misc/CommandLine.h"
#include "Misc/ConfigCacheIni.h"
#include "Misc/DateTime.h"
#include "Misc/EngineVersion.h"
#include "Misc/Parse.h"
#include "Misc/Paths.h"
#include "Tasks/Task.h"

THIRD_PARTY_INCLUDES_START
#include "Compression/lz4.h"
THIRD_PARTY_INCLUDES_END

namespace Mbsnap
{
    // Fill Value with what follows Switch, such as "-MbsnapMatch=", on the command line. Return whether it is there.
    static bool ReadSwitch(const TCHAR* Switch, FString& Value)
    {
        constexpr bool bStopsAtComma = false;  // a path may have one
        return FParse::Value(FCommandLine::Get(), Switch, Value, bStopsAtComma);
    }

    // Return all of Text as a number in this Base, or nothing if it is anything else.
    template <typename T>
    static std::optional<T> ParseNumber(std::string_view Text, int Base)
    {
        T Number = 0;
        const char* End = Text.data() + Text.size();
        const std::from_chars_result Parsed = std::from_chars(Text.data(), End, Number, Base);
        return Parsed.ec == std::errc{} && Parsed.ptr == End ? std::optional<T>(Number) : std::nullopt;
    }

    // Read the switches from this process's command line. A replay is always recorded, since the recorder checks it.
    FSwitches::FSwitches()
    {
        ReadSwitch(TEXT("-MbsnapMatch="), Match);
        ReadSwitch(TEXT("-MbsnapTrap="), Trap);
        if (ReadSwitch(TEXT("-MbsnapExpect="), Expect) && !Expect.IsEmpty())
        {
            // The engine has changed the working directory by now, and the user means the one in which it started.
            Expect = FPaths::ConvertRelativePathToFull(FPaths::LaunchDir(), Expect);
        }
        if (FString Ticks; ReadSwitch(TEXT("-MbsnapRecord="), Ticks))
        {
            // A typing error here should not cost the whole recording.
            TicksToKeep = ParseTicksToKeep(Ticks).value_or(FMatchRecorder::DefaultTicksToKeep);
        }
        else if (FParse::Param(FCommandLine::Get(), TEXT("MbsnapRecord")) || IsReplay())
        {
            TicksToKeep = FMatchRecorder::DefaultTicksToKeep;
        }
        bUsesShortcuts = !FParse::Param(FCommandLine::Get(), TEXT("MbsnapNoShortcuts"));
    }

    // Return whether -MbsnapExpect or -MbsnapTrap was given.
    bool FSwitches::IsReplay() const
    {
        return !Expect.IsEmpty() || !Trap.IsEmpty();
    }

    // Return the number of ticks in Text, which may be 0. If it has none, log an error and return nothing.
    std::optional<int32> ParseTicksToKeep(const FString& Text)
    {
        const std::optional<int32> Ticks = ParseNumber<int32>(Utf8(Text), 10);
        if (Ticks && *Ticks >= 0)
        {
            return Ticks;
        }
        UE_LOG(LogMbsnap, Error, TEXT("Not a number of ticks: %s"), *Text);
        return std::nullopt;
    }

    // Return Saved/Recordings/<Match>/<Peer>.mbrec, with a number after the match if that file exists. A replay goes to
    // Saved/Replays, where nobody takes it for a peer. The path is full, because the engine does not open it.
    FString UnusedPath(const FString& Match, const FString& Peer, const FSwitches& Switches)
    {
        const FString Given = Switches.Match.IsEmpty() ? Match : Switches.Match;
        const FString Name = Given.IsEmpty() ? FDateTime::UtcNow().ToString() : FPaths::MakeValidFileName(Given);
        const FString Saved = FPaths::ConvertRelativePathToFull(FPaths::ProjectSavedDir());
        const FString Folder = Saved / FString(Switches.IsReplay() ? TEXT("Replays") : TEXT("Recordings")) / Name;
        const FString File = FPaths::MakeValidFileName(Peer) + TEXT(".mbrec");
        FString Path = Folder / File;
        for (int32 Number = 2; FPaths::FileExists(Path); ++Number)
        {
            Path = (Folder + FString::Printf(TEXT("-%d"), Number)) / File;
        }
        return Path;
    }

    // Return options that give the recorder's work to the engine's task system, and compress with its LZ4 if possible.
    RecorderOptions OptionsFor(const FSwitches& Switches)
    {
        RecorderOptions Options;
        Options.Expect = Utf8(Switches.Expect);
        Options.Trap = Utf8(Switches.Trap);
        // Members without UPROPERTY are worth seeing, but padding can hold stale memory, which no player should send.
        Options.KeepUndescribed = !UE_BUILD_SHIPPING;
        // A replay may run faster than a worker, and a frame that is dropped is not compared.
        if (!Switches.IsReplay())
        {
            Options.Worker = [](std::function<void()> Task)
            {
                UE::Tasks::Launch(TEXT("MbsnapRecord"), MoveTemp(Task), UE::Tasks::ETaskPriority::BackgroundHigh);
            };
        }
        // FCompression's zlib and LZ4 are too slow for a large frame in every tick, and a late worker
        // costs sums. Core's fast LZ4 is not exported from its DLL, so the editor keeps frames as they are.
#if IS_MONOLITHIC
        Options.Compress = [](const std::string& Raw, std::string& Out)
        {
            const int RawSize = static_cast<int>(Raw.size());
            const int MostBytes = LZ4_compressBound(RawSize);
            Out.resize(MostBytes);
            Out.resize(LZ4_compress_default(Raw.data(), Out.data(), RawSize, MostBytes));
            return !Out.empty();
        };
#endif
        return Options;
    }

    // Record what could make this peer compute differently from another. mbsnap points out the facts that differ, so
    // the peer's name and the time are none. It knows by the first that its advice must suit the plugin.
    void RecordFacts(FlightRecorder& File)
    {
        File.Fact("recorder", "Unreal plugin");
        File.Fact("engine", Utf8(FEngineVersion::Current().ToString()));
        File.Fact("build", Utf8(FApp::GetBuildVersion()));
        File.Fact("configuration", Utf8(LexToString(FApp::GetBuildConfiguration())));
        File.Fact("cpu", Utf8(FPlatformMisc::GetCPUBrand().TrimStartAndEnd()));
    }

    // Declare the local state of each line such as "+Local=Looks" or "+Local=Vitals.Flags 0x30".
    void DeclareLocalState(FlightRecorder& File)
    {
        TArray<FString> Lines;
        GConfig->GetArray(TEXT("Mbsnap"), TEXT("Local"), Lines, GGameIni);
        for (const FString& Line : Lines)
        {
            const std::string Text = Utf8(Line.TrimStartAndEnd());
            const std::size_t Space = Text.find(' ');
            if (Space == std::string::npos)
            {
                File.SetLocal(Text);
                continue;
            }
            const std::string Mask = Text.substr(Text.find_first_not_of(' ', Space));
            const std::optional<std::uint64_t> Bits =
                Mask.starts_with("0x") ? ParseNumber<std::uint64_t>(Mask.substr(2), 16) : std::nullopt;
            if (Bits)
            {
                File.SetLocal(Text.substr(0, Space), *Bits);
            }
            else
            {
                UE_LOG(LogMbsnap, Error, TEXT("Not a name and a mask, as in Vitals.Flags 0x30: Local=%s"), *Line);
            }
        }
    }
}

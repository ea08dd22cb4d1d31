// A game that does as its standard input says: game FILE FRAMES_TO_KEEP OPTION...
// game.py writes the lines.

#include "MbsnapRecorder.h"

#include <csignal>
#include <future>
#include <iostream>
#include <iterator>
#include <lz4.h>
#include <map>
#include <set>
#include <sstream>
#include <sys/resource.h>
#include <zlib.h>

namespace
{
    using Mbsnap::Kind;
    using Mbsnap::Member;

    struct FLinks
    {
        std::int64_t Target = 0;  // 1000 more than its id
        std::vector<std::int32_t> Near;
        std::string Name;
    };

    std::vector<Member> LinksMembers()
    {
        const auto Target = [](const void* Address)
        {
            return static_cast<std::int32_t>(*static_cast<const std::int64_t*>(Address) - 1000);
        };
        const auto Near = [](const void* Address, std::string& Out)
        {
            const auto& Items = *static_cast<const std::vector<std::int32_t>*>(Address);
            Mbsnap::Append(Out, Items.data(), Items.size());
        };
        const auto Name = [](const void* Address, std::string& Out)
        {
            Out += *static_cast<const std::string*>(Address);
        };
        return {Member::Handle("Target", offsetof(FLinks, Target), sizeof(FLinks::Target), Target),
            Member::List("Near", Kind::Int32, offsetof(FLinks, Near), sizeof(FLinks::Near), Near),
            Member::Text("Name", offsetof(FLinks, Name), sizeof(FLinks::Name), Name)};
    }

    // NAME KIND OFFSET for each. A kind of -1 is a nested vector, and one of -2 the bit 0x04.
    std::vector<Member> ReadMembers(std::istream& Line)
    {
        std::vector<Member> Members;
        std::string Name;
        int Of = 0;
        for (std::size_t Offset = 0; Line >> Name >> Of >> Offset;)
        {
            if (Of == -1)
            {
                Members.push_back({Name, {{"X", Kind::Double, 0}, {"Y", Kind::Double, 8}}, Offset});
                continue;
            }
            Members.push_back(Of == -2 ? Member::Bit(Name, Offset, 0x04) : Member(Name, static_cast<Kind>(Of), Offset));
        }
        return Members;
    }

    std::string ReadBytes(std::istream& Line)
    {
        std::string Hex;
        std::string Bytes;
        Line >> Hex;
        for (std::size_t At = 1; At < Hex.size(); At += 2)
        {
            Bytes.push_back(static_cast<char>(std::stoi(Hex.substr(At, 2), nullptr, 16)));
        }
        return Bytes;
    }

    std::vector<std::int32_t> ReadNumbers(std::istream& Line)
    {
        return {std::istream_iterator<std::int32_t>(Line), {}};
    }

    bool Lz4(const std::string& Raw, std::string& Out)
    {
        Out.resize(Raw.size() * 2 + 64);
        Out.resize(static_cast<std::size_t>(LZ4_compress_default(Raw.data(), Out.data(), static_cast<int>(Raw.size()), static_cast<int>(Out.size()))));
        return !Out.empty();
    }

    bool Zlib(const std::string& Raw, std::string& Out)
    {
        uLongf Size = compressBound(Raw.size());
        Out.resize(Size);
        const int Status = compress(reinterpret_cast<Bytef*>(Out.data()), &Size, reinterpret_cast<const Bytef*>(Raw.data()), Raw.size());
        Out.resize(Size);
        return Status == Z_OK;
    }
}

int main(int Count, char** Arguments)
{
    const std::set<std::string> Flags(Arguments + 3, Arguments + Count);
    std::vector<std::future<void>> Threads;
    std::vector<std::function<void()>> Postponed;
    Mbsnap::RecorderOptions Options;
    if (Flags.count("threads") != 0 || Flags.count("stuck") != 0)
    {
        Options.Worker = [&](std::function<void()> Task)
        {
            Flags.count("stuck") != 0 ? Postponed.push_back(std::move(Task)) : Threads.push_back(std::async(std::launch::async, std::move(Task)));
        };
    }
    Options.Compress = Flags.count("lz4") != 0 ? Lz4 : Flags.count("zlib") != 0 ? Zlib
                                                                                : nullptr;
    Options.Compressed = Flags.count("zlib") != 0 ? Mbsnap::Compression::Zlib : Options.Compressed;
    Options.MemoryBudget = Flags.count("tight") != 0 ? 1000 : Options.MemoryBudget;
    static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
    {
        Mbsnap::FlightRecorder Recorder(Arguments[1], std::stoul(Arguments[2]), Options);
        std::map<std::string, Mbsnap::FlightRecorder::Type> Types;
        for (std::string Text; std::getline(std::cin, Text);)
        {
            std::istringstream Line(Text);
            std::string Verb;
            std::string Name;
            std::int64_t Number = 0;
            Line >> Verb >> Number >> Name;
            if (Verb == "type")
            {
                const auto Size = static_cast<std::size_t>(Number);
                Types[Name] = Name == "Links" ? Recorder.AddType(Name, sizeof(FLinks), LinksMembers()) : Size == 0 ? Recorder.AddTag(Name)
                                                                                                                   : Recorder.AddType(Name, Size, ReadMembers(Line));
            }
            else if (Verb == "begin")
            {
                Recorder.Begin(Number, Name);
            }
            else if (Verb == "add" || Verb == "share")
            {
                const std::string Bytes = ReadBytes(Line);
                const std::vector<std::int32_t> Ids = ReadNumbers(Line);
                const void* Column = Bytes.empty() ? nullptr : Bytes.data();
                Verb == "add" ? Recorder.Add(Types.at(Name), Ids.data(), Column, Ids.size()) : Recorder.AddShared(Types.at(Name), Ids.data(), Column, Ids.size());
            }
            else if (Verb == "links")
            {
                FLinks Links{0, {}, Name};
                Line >> Links.Target;
                Links.Near = ReadNumbers(Line);
                const auto Id = static_cast<std::int32_t>(Number);
                Recorder.Add(Types.at("Links"), &Id, &Links, 1);
            }
            else if (Verb == "blob")
            {
                const std::string Bytes = ReadBytes(Line);
                Recorder.AddBlob(Name, Bytes.data(), Bytes.size());
            }
            else if (Verb == "disk")
            {
                const rlimit Limit{static_cast<rlim_t>(Number), RLIM_INFINITY};
                setrlimit(RLIMIT_FSIZE, &Limit);
            }
            else if (Verb == "note")
            {
                Recorder.Note(Number, Name);
            }
            else if (Verb == "flush")
            {
                std::cout << Recorder.Flush() << std::flush;
            }
            else if (Verb == "kill")
            {
                std::_Exit(0);
            }
            else
            {
                Verb == "wait" ? Recorder.Wait() : Recorder.End();
            }
        }
    }
    for (const auto& Task : Postponed)  // which the recorder must have made harmless
    {
        Task();
    }
}

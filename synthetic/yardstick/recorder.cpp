// Records every peer of one match with the real recorder, as the script on standard input says. recorder.py writes it.
//
//   recorder FOLDER TICKS_TO_KEEP
//
// `peer NAME` chooses the peer that the following lines are for, and `exchange TICK` has the peers check each other's
// checksums of that tick. Every peer flushes when the script ends. BYTES are an x and hexadecimal digits.
//
//   type NAME SIZE MEMBER...    begin TICK               fact NAME TEXT            resync TICK
//   local NAME BITS_OR_0        add TYPE BYTES ID...     input TICK PLAYER TEXT    rewind TICK
//   blob NAME BYTES             end                      note TICK TEXT
//
// A MEMBER is its name, its form (value, handle or list), the number of its kind, and its offset.

#include "MbsnapRecorder.h"

#include <cstring>
#include <iostream>
#include <iterator>
#include <map>
#include <sstream>
#include <stdexcept>

namespace
{
    using Mbsnap::Kind;
    using Mbsnap::Member;

    // How the script stores a list of ids inside a row.
    struct FShortList
    {
        std::int32_t Count;
        std::int32_t Items[3];
    };

    // Return the next word or number of Line.
    template <typename T>
    T Next(std::istream& Line)
    {
        T Value{};
        Line >> Value;
        return Value;
    }

    // Return the rest of Line.
    std::string Rest(std::istream& Line)
    {
        std::string Text;
        std::getline(Line >> std::ws, Text);
        return Text;
    }

    // Return the bytes that the next word of Line spells, as in x00ff.
    std::string NextBytes(std::istream& Line)
    {
        const auto Hex = Next<std::string>(Line);
        std::string Bytes;
        for (std::size_t Digit = 1; Digit < Hex.size(); Digit += 2)
        {
            Bytes.push_back(static_cast<char>(std::stoi(Hex.substr(Digit, 2), nullptr, 16)));
        }
        return Bytes;
    }

    // Return the id that a handle at Address names. The script has already resolved it.
    std::int32_t ReadHandle(const void* Address)
    {
        std::int32_t Id = 0;
        std::memcpy(&Id, Address, sizeof(Id));
        return Id;
    }

    // Append the items of the FShortList at Address to Out.
    void ReadList(const void* Address, std::string& Out)
    {
        FShortList List{};
        std::memcpy(&List, Address, sizeof(List));
        Mbsnap::Append(Out, List.Items, static_cast<std::size_t>(List.Count));
    }

    // Return the members that the rest of Line describes.
    std::vector<Member> ReadMembers(std::istream& Line)
    {
        std::vector<Member> Members;
        std::string Name;
        std::string Form;
        int KindNumber = 0;
        std::size_t Offset = 0;
        while (Line >> Name >> Form >> KindNumber >> Offset)
        {
            if (Form == "handle")
            {
                Members.push_back(Member::Handle(Name, Offset, sizeof(std::int32_t), ReadHandle));
            }
            else if (Form == "list")
            {
                Members.push_back(Member::List(Name, Kind::Int32, Offset, sizeof(FShortList), ReadList));
            }
            else
            {
                Members.emplace_back(Name, static_cast<Kind>(KindNumber), Offset);
            }
        }
        return Members;
    }

    // One peer's recorder, and the types that it has been told of.
    struct FPeer
    {
        FPeer(const std::string& Path, std::size_t TicksToKeep)
            : Recorder(Path, TicksToKeep)
        {
        }

        // Do as a line says that starts with Verb.
        void Obey(const std::string& Verb, std::istream& Line)
        {
            if (Verb == "type")
            {
                const auto Name = Next<std::string>(Line);
                const auto Size = Next<std::size_t>(Line);
                Types[Name] = Size == 0 ? Recorder.AddTag(Name) : Recorder.AddType(Name, Size, ReadMembers(Line));
            }
            else if (Verb == "local")
            {
                const auto Name = Next<std::string>(Line);
                const auto Bits = Next<std::uint64_t>(Line);
                Bits == 0 ? Recorder.SetLocal(Name) : Recorder.SetLocal(Name, Bits);
            }
            else if (Verb == "begin")
            {
                Recorder.Begin(Next<std::int64_t>(Line));
            }
            else if (Verb == "add")
            {
                const auto Type = Types.at(Next<std::string>(Line));
                const std::string Column = NextBytes(Line);
                const std::vector<std::int32_t> Ids{std::istream_iterator<std::int32_t>(Line), {}};
                Recorder.Add(Type, Ids.data(), Column.empty() ? nullptr : Column.data(), Ids.size());
            }
            else if (Verb == "blob")
            {
                const auto Name = Next<std::string>(Line);
                const std::string Bytes = NextBytes(Line);
                Recorder.AddBlob(Name, Bytes.data(), Bytes.size());
            }
            else if (Verb == "end")
            {
                Recorder.End();
            }
            else if (Verb == "fact")
            {
                const auto Name = Next<std::string>(Line);
                Recorder.Fact(Name, Rest(Line));
            }
            else if (Verb == "input")
            {
                const auto Tick = Next<std::int64_t>(Line);
                const auto Player = Next<std::int32_t>(Line);
                Recorder.Input(Tick, Player, Rest(Line));
            }
            else if (Verb == "note")
            {
                const auto Tick = Next<std::int64_t>(Line);
                Recorder.Note(Tick, Rest(Line));
            }
            else if (Verb == "resync")
            {
                Recorder.Resync(Next<std::int64_t>(Line));
            }
            else if (Verb == "rewind")
            {
                Recorder.Rewind(Next<std::int64_t>(Line));
            }
            else
            {
                throw std::invalid_argument("Not a verb of the script: " + Verb);
            }
        }

        Mbsnap::FlightRecorder Recorder;
        std::map<std::string, Mbsnap::FlightRecorder::Type> Types;
    };

    // Have the server and the client check each other's checksum of Tick, if both have one.
    void Exchange(Mbsnap::FlightRecorder& Server, Mbsnap::FlightRecorder& Client, std::int64_t Tick)
    {
        const auto ServerSum = Server.Checksum(Tick);
        const auto ClientSum = Client.Checksum(Tick);
        if (ServerSum && ClientSum)
        {
            Server.Check(Tick, *ClientSum);
            Client.Check(Tick, *ServerSum);
        }
    }
}

// Record the script on standard input. The exit code is 1 if a recording could not be written.
int main(int ArgumentCount, char** Arguments)
{
    if (ArgumentCount != 3)
    {
        std::cerr << "Usage: recorder FOLDER TICKS_TO_KEEP\n";
        return 2;
    }
    std::ios::sync_with_stdio(false);
    const std::string Folder = Arguments[1];
    FPeer Server(Folder + "/Server.mbrec", std::stoul(Arguments[2]));
    FPeer Client(Folder + "/Client.mbrec", std::stoul(Arguments[2]));
    FPeer* Current = &Server;
    for (std::string Text; std::getline(std::cin, Text);)
    {
        std::istringstream Line(Text);
        const auto Verb = Next<std::string>(Line);
        if (Verb == "peer")
        {
            Current = Next<std::string>(Line) == "Server" ? &Server : &Client;
        }
        else if (Verb == "exchange")
        {
            Exchange(Server.Recorder, Client.Recorder, Next<std::int64_t>(Line));
        }
        else
        {
            Current->Obey(Verb, Line);
        }
    }
    return Server.Recorder.Flush() && Client.Recorder.Flush() ? 0 : 1;
}

#include "MbsnapTexts.h"

#include "Engine/World.h"

namespace Mbsnap
{
    // A game may make up new names without end, so each table starts afresh at this size.
    static constexpr std::size_t MostRememberedTexts = 1 << 16;

    // Return Text as UTF-8, in lower case and without a play-in-editor prefix.
    std::string Folded(const FString& Text)
    {
        return Utf8(UWorld::RemovePIEPrefix(Text).ToLower());
    }

    // Append Text as UTF-8, without a play-in-editor prefix. Removing one makes copies, so first look whether it is
    // there.
    void AppendString(const FString& Text, std::string& Out)
    {
        const std::size_t Start = Out.size();
        Out += TCHAR_TO_UTF8(*Text);
        if (Out.find("UEDPIE_", Start) != std::string::npos)
        {
            Out.resize(Start);
            Out += Utf8(UWorld::RemovePIEPrefix(Text));
        }
    }

    // Start with no texts. Unless bInRemembers, each is worked out again whenever it is asked for.
    FTexts::FTexts(bool bInRemembers)
        : bRemembers(bInRemembers)
    {
    }

    // Append the text of Name. The engine never gives a name another text, so a remembered one stays right.
    void FTexts::AppendName(FName Name, std::string& Out)
    {
        if (!bRemembers || Names.size() > MostRememberedTexts)
        {
            Names.clear();
        }
        const auto [Known, bIsNew] = Names.try_emplace(Name);
        if (bIsNew)
        {
            Known->second = Folded(Name.ToString());
        }
        Out += Known->second;
    }

    // Append the path of a live Object, or "none" for null. If the path is not stable, as for a spawned actor, append
    // only the name of its class.
    void FTexts::AppendObject(const UObject* Object, std::string& Out)
    {
        if (!Object)
        {
            Out += "none";
            return;
        }
        if (!Object->IsFullNameStableForNetworking())
        {
            AppendName(Object->GetClass()->GetFName(), Out);
            return;
        }
        if (!bRemembers || Objects.size() > MostRememberedTexts)
        {
            Objects.clear();
        }
        NamesOfObject.clear();
        for (const UObject* Part = Object; Part; Part = Part->GetOuter())
        {
            NamesOfObject.push_back(Part->GetFName());
        }
        FKnownObject& Known = Objects[Object];
        if (Known.Names != NamesOfObject)
        {
            Known = {NamesOfObject, Folded(Object->GetPathName())};
        }
        Out += Known.Path;
    }

    // Append a soft pointer's Path, or "none" for an empty one. Its object will not do, as only some peers may have
    // loaded that.
    void FTexts::AppendSoftPath(const FSoftObjectPath& Path, std::string& Out)
    {
        if (Path.IsSubobject())
        {
            Out += Folded(Path.ToString());
            return;
        }
        AppendName(Path.GetLongPackageFName(), Out);
        if (const FName Asset = Path.GetAssetFName(); !Asset.IsNone())
        {
            Out += '.';
            AppendName(Asset, Out);
        }
    }
}

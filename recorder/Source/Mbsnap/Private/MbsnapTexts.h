// The texts that stand for names and objects in a recording. Each is the same on every peer.
#pragma once

#include "MbsnapModule.h"
#include "UObject/SoftObjectPath.h"
#include "UObject/Object.h"

#include <unordered_map>

namespace Mbsnap
{
    // Return Text in lower case and without a play-in-editor prefix. A name has the case in which its process first
    // met it, and each editor world has its own prefix.
    std::string Folded(const FString& Text);

    // Append Text in its own case, but without a play-in-editor prefix. A string may hold an actor's path, as a task's
    // GoalActorPaths do.
    void AppendString(const FString& Text, std::string& Out);

    // Appends such texts, and remembers them, since an army has few names and assets and repeats them in every tick.
    class FTexts
    {
    public:
        explicit FTexts(bool bInRemembers);

        void AppendName(FName Name, std::string& Out);
        void AppendObject(const UObject* Object, std::string& Out);
        void AppendSoftPath(const FSoftObjectPath& Path, std::string& Out);

    private:
        struct FNameHash
        {
            std::size_t operator()(FName Name) const
            {
                return GetTypeHash(Name);
            }
        };

        // An object's path, and the names that it was made of. An object can be renamed, or be collected and leave its
        // address to another, so the path holds only while those names do.
        struct FKnownObject
        {
            std::vector<FName> Names;  // the object's own, and then those of its outers
            std::string Path;
        };

        bool bRemembers;
        std::unordered_map<FName, std::string, FNameHash> Names;
        std::unordered_map<const UObject*, FKnownObject> Objects;
        std::vector<FName> NamesOfObject;  // kept for its memory
    };
}

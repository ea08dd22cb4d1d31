// The texts that stand for names and objects in a recording. Each is the same on every peer.
#pragma once

#include "MbsnapModule.h"
#include "UObject/SoftObjectPath.h"
#include "UObject/WeakObjectPtrTemplates.h"

#include <unordered_map>

namespace Mbsnap
{
    // Return Text in lower case and without a play-in-editor prefix. A name has the case in which its process first
    // met it, and each editor world has its own prefix.
    std::string Folded(const FString& Text);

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

        // An object's path, and what tells whether that still holds.
        struct FKnownObject
        {
            TWeakObjectPtr<const UObject> Object;  // null once it is collected, even if another takes its address
            FName Name;
            const UObject* Outer = nullptr;
            std::string Path;
        };

        bool bRemembers;
        std::unordered_map<FName, std::string, FNameHash> Names;
        std::unordered_map<const UObject*, FKnownObject> Objects;
    };
}

using UnrealBuildTool;

public class Mbsnap : ModuleRules
{
    public Mbsnap(ReadOnlyTargetRules Target) : base(Target)
    {
        PCHUsage = PCHUsageMode.UseExplicitOrSharedPCHs;

        // MbsnapRecorder.h serves any engine, so it lies outside Source. Config/FilterPlugin.ini packages it.
        PublicIncludePaths.Add(PluginDirectory);

        // MassBattle's add-ons list these two. If another module has MassBattleBPTaskSnapshot.h, name that one.
        PublicDependencyModuleNames.AddRange(new[] { "MassAPI", "MassBattle" });
        PublicDependencyModuleNames.AddRange(new[] { "Core", "CoreUObject", "Engine", "MassEntity" });

        // FMassEntityHandle moves there in 5.8.
        if (Target.Version.MajorVersion > 5 || Target.Version.MinorVersion >= 8)
        {
            PublicDependencyModuleNames.Add("MassCore");
        }
    }
}

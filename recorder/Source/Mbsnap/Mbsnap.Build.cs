using UnrealBuildTool;

public class Mbsnap : ModuleRules
{
    public Mbsnap(ReadOnlyTargetRules Target) : base(Target)
    {
        PCHUsage = PCHUsageMode.UseExplicitOrSharedPCHs;

        // MbsnapRecorder.h serves any engine, so it lies outside Source.
        PublicIncludePaths.Add(PluginDirectory);

        // Add-ons depend on "MassBattle". If another module has MassBattleBPTaskSnapshot.h, name that one.
        PublicDependencyModuleNames.AddRange(new[] { "Core", "CoreUObject", "Engine", "MassEntity", "MassBattle" });

        // FMassEntityHandle moves there in 5.8.
        if (Target.Version.MajorVersion > 5 || Target.Version.MinorVersion >= 8)
        {
            PublicDependencyModuleNames.Add("MassCore");
        }
    }
}

"""Unreal's tagged properties, with legacy or 5.4+ tags, headerless or in a GVAS save."""

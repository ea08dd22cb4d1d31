"""JSON, plain, as Unreal writes it, and as people edit it."""

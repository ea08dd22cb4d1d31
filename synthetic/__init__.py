"""Seeded, made-up battles for the fixtures, tests and benchmarks.

Nothing here imports mbsnap, so it can supply the expected values. The envelope, the entities and
the Blueprint paths are our own inventions: the plugin's envelope is not public.
"""

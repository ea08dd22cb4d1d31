"""The value model, and the ways to walk, address and spell values.

Read `model.py` first, then `batches.py`, `places.py` and `paths.py`. Their examples share a file:

    {"Units": [{"UniqueID": 7, "Health": 90.5}, {"UniqueID": 8, "Health": 12.0}, {"UniqueID": 9}]}

A value has up to two types. The recorded or wire type (`wire.py`) is what its file says, and the
declared type (`declared.py`) is what the schema says. An instanced struct is an FInstancedStruct:
a struct that names its own type. A fragment is such a struct in an entity's list of them.
"""

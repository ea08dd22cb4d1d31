"""Desynced matches of both battles, as files, each with the diagnoses that would be right.

| Module | Job |
|---|---|
| `cases` | Lists the faults of both battles, and draws a case of one |
| `truths` | Says which leading diagnoses count as right |
| `captures` | What a peer saw of a match, before it becomes files |
| `media` | Writes a case as dumps or as recordings |
| `recorder` | Drives the real recorder, through `recorder.cpp` |
| `lockstep_matches` | The first battle's faults. The second's are in `synthetic.siege` |
"""

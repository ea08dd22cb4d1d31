"""Plans the edits that bring an old snapshot up to date with its schema.

`mbsnap migrate` takes these steps in order. Each reads a snapshot, and gives `Edits` and findings.

    rename.py   applies CoreRedirects       {"Hp": 5}            -> {"Health": 5}
    move.py     applies each --move         {"Speed": 6}         -> {"Motion": {"Speed": 6}}
    drop.py     applies each --drop         {"Hp": 5, "Old": 1}  -> {"Hp": 5}
    fill.py     adds known defaults         {"Hp": 5}            -> {"Hp": 5, "Armor": 0}
    retype.py   gives numbers their types   float 1.5            -> double 1.5

The last two share one walk of the file. That walk also refuses a file whose values it would spoil:

    stranded_values.py   an unknown member looks like one that would get its default
    other_types.py       a value is of another type than the declared one
    reused_names.py      a name is both redirected and still declared

No step writes anything. The command splices the edits in and reads them back. It does that once for
several steps if they change different members, which halves the time.
"""

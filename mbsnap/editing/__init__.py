"""Changes a snapshot file without encoding again what is not edited.

An edit goes through three stages:

1. Planning collects the changes in an `Edits` (`edits.py`). `by_hand.py` plans the options of the
   edit command, and `merging.py` works out the fewest changes that give a value new content.
2. Splicing puts the changes into the file's own bytes (`splice.py`).
3. Reading back proves that the new bytes hold the old values with just those changes (`proof.py`).
"""

"""What the user has chosen for a run: its options, the config, and baselines.

`options.py` declares each shared option once. `choices.py` joins the values that a caller has
chosen with the config's, and gives the `Settings` that all other code reads.
"""

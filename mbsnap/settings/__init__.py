"""What the user has chosen for a run: its options, the config, and baselines."""

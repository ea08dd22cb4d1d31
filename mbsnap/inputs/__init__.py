"""From what a user names to snapshots: paths, globs, loading, and the process pool."""

"""A match's peers, with their dumps, logs and recordings as frames that can be compared."""

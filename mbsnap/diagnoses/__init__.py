"""Says what kind of fault some differences show, and where a bug has its root."""

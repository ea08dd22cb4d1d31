"""MessagePack, read one level at a time and edited in place."""

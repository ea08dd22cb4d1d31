"""Edits by place, their splicing into a file's own bytes, and the proof that they took."""

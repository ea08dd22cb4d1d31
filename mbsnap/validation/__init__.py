"""Checks a snapshot against its schema."""

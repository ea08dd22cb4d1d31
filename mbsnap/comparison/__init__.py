"""Finds the differences between two snapshots."""

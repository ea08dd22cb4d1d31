"""Snapshots as tables, and SQL over them."""

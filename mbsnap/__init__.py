"""Inspect, validate, diff and migrate MassBattle snapshots."""

__version__ = "0.1.0"

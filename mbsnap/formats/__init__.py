"""Bytes to documents and back. Nothing here knows of MassBattle or of schemas."""

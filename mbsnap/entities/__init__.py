"""Entities and their fragments, found by shape, since no fragment's name is public for certain."""

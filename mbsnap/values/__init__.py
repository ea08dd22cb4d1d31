"""The value model, and the ways to walk, address and spell values."""

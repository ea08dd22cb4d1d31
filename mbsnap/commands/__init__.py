"""A module for each command's work, from file names to a result. Nothing here prints."""

"""Each command's work, from file names to a result. Nothing here prints."""

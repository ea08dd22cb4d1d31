"""Each command's work, from file names to a report. Nothing here prints."""

"""Goes through a match frame by frame, and hands over the episodes in which its peers differ."""

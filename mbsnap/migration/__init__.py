"""Plans the edits that bring a snapshot up to date, and checks their result."""

"""What a reconnect lost, of tasks and of players."""

"""What each command hands to the output formats."""

"""Statistics on arrays: intervals, paired tests and power. Nothing here reads a file or prints."""

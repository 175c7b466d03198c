"""What is kept on disk between commands: the cache, output folders and record files."""

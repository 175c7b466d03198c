"""What every project shares. Core imports no project."""

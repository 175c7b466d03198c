"""Tools that show what something does without building it."""

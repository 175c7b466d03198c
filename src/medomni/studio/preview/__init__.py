"""Generated patients in a dataset's raw layout, to try a task before there is a copy."""

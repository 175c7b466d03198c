"""Compiles a task's files into who is eligible, what the answers are and what may be shown."""

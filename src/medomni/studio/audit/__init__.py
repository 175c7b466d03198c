"""Checks and people's verdicts on data, tasks, runs and tools."""

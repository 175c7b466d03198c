"""Runners: each gets answers from one kind of intelligence. Registered in `medomni.runners`."""

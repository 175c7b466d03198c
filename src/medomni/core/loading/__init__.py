"""Turns a copy of a dataset into the event table."""

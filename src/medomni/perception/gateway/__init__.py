"""Checks requests, routes them to encoders, and returns evidence."""

"""Runs encoders: in this process, in a worker or in an image."""

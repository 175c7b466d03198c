"""Encoders that measure physiological signals by published rules."""

"""Scores, intervals and comparisons, from prediction records or MEDS prediction files."""

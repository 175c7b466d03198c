"""Trained baselines: window features, three learners, and the runner that makes a model an intelligence."""

"""Runs agents and models on built tasks, and scores them."""

"""Leak-free prediction tasks from hospital data, for LLM agents and trained models."""

__version__ = "0.4.0"

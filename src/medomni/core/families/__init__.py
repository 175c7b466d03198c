"""Families of medical files: their registry, and reading, checking and staging their files."""

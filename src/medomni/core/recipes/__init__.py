"""MEDS-DEV recipes: their folders, shell commands and Python environments."""

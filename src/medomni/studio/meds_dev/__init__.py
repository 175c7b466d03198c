"""MEDS-DEV's dataset recipes, downloads, and the tools for contributors."""

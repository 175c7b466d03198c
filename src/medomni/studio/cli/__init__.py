"""The `medomni studio` commands."""

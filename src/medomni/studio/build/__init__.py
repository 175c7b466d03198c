"""The `medomni-v1` task builder."""

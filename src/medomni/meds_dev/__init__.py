"""The six `meds-dev-*` commands."""

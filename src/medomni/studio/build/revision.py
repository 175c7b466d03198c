"""Tells what was worked out by an earlier state of the builder, though from the same config."""

# Raise it when some task would give other patients, answers or evidence. What is cached is then worked out
# again, and a build is out of date only if it differs. It is in no config hash, so no task's version changes.
REVISION = 1

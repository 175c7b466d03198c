"""MEDS-DEV's model recipes, and its commands for models, evaluation and results."""

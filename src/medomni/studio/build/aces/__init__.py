"""ACES task files: compiled to a cohort plan, and extracted as MEDS labels."""

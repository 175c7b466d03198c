"""The kernel that answers every question about a window of a patient's record."""

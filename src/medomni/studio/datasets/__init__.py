"""Gets a dataset and looks into it: downloads, drafted packages and surveys."""

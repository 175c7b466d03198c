"""Tools that report what a dataset or a build holds."""

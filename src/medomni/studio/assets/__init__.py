"""Tools for the files that encoders and families are checked on."""

"""Tools that write the files which people then fill in."""

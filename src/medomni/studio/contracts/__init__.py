"""Studio's own formats. Each module lists its own in `FORMATS`."""

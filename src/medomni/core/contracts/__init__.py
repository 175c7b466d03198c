"""The formats that pass between projects. Each module lists its own in `FORMATS`."""

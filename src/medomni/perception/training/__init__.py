"""Makes an encoder from a built task, and measures it on patients that it has not seen."""

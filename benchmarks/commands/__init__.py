"""Every command and its Python function, cold and then warm, on three sizes of the input that drives it."""

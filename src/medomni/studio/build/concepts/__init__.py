"""Clinical concepts: the vocabulary, a dataset's mapping to it, and the events that follow."""

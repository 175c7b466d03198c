"""Other hospitals and other predictors: sides that were not fitted to a task's own training set."""

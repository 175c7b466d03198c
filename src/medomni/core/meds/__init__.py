"""The only reader and writer of MEDS files: shards, metadata, splits, labels and predictions."""

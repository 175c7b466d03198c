"""Plans a run, and drives its attempts within its limits."""

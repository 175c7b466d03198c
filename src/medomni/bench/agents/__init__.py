"""One agent at work on one atom: its config, scaffold, clock, transcript and answer."""

"""Makes, builds and checks tasks. Nothing imports Studio."""

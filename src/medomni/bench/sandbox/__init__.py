"""Where an agent's code runs: one atom's evidence, no network, and two doors."""

"""The cohort plan, which recipes and ACES files both compile to."""

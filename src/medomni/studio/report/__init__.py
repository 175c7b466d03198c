"""Reports, published bundles, leaderboards and the viewer."""

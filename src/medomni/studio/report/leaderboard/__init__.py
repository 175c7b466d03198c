"""One leaderboard of the results that many sites have shared."""

"""The checks of `studio task check`, the leak proofs among them."""

"""Medical encoders, and the gateway that serves them."""

"""The only ways out of a sandbox: to the model, and to the encoders."""

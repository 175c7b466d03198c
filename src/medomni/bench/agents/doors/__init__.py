"""The two doors of an attempt, to the model and to the encoders, and the record of what passes them."""

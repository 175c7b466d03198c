"""The encoders that MedOmni ships. Their cards are in `content/encoders/`."""

"""An example MedOmni plug-in."""

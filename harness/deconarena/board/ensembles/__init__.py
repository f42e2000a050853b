"""Ensembles: stored predictions combined, with members and weights chosen on validation data."""

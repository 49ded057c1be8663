"""Measures accuracy on labelled photos, as a client of the gateway."""

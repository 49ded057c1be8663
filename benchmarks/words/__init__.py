"""Fits and times tagging from words. `fit` and `speed` are the commands."""

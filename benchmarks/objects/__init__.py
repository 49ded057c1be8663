"""Fits and checks the detector's scorer. `fit` and `questions` are the commands."""

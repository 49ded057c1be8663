"""Tagging from words alone, with no training: from a photo's embedding and its region proposals.

`scoring.WordScorer` is the entry point. `evidence` measures, and `calibration` turns the measures into chances.
"""

"""Tagging from words alone, with no training: from a photo's embedding and its region proposals.

`scoring.WordScorer` is the entry point. `affinity` measures the embedding and `detections` the proposals, and
`calibration` turns those measures into chances.
"""

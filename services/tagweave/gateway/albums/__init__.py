"""Predicting tags for albums, and storing them as suggestions.

`suggestions` is the operation, and `automatic` does the same unasked. Both go through `predictor`, and
`audience_tagger` predicts for one owner or label filter.
"""

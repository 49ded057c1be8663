"""The maths of searching one generation, which the channels call.

The entry points are `search.search` for local features, `binary_codes.most_alike` for appearance,
`paper.PaperIndex` for the paper preset and `text_similarity.TextScorer` for text.
"""

"""Finds an object in a library's pictures, as boxes with scores.

Entry points: `search.Search` looks for one boxed region, `exemplars` for objects that have several examples and
rejections, and `paper` is the published baseline. `servicer` serves them, and `options.DetectorOptions` tunes them.

A search takes candidates from the index, places them with `geometry`, compares them by `appearance` and `meaning`,
and joins the three in `fusion`. A match gets its score, and becomes certain, in `scoring`.
"""

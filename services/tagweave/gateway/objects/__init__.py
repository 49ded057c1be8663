"""Finding, recommending and propagating objects, and the standing objects that tag later photos.

Entry points: `search.find` and `search.recommend` answer a call. `propagation.start` makes an operation, which
`propagation.propagate` runs. `arrival_worker.ArrivalWorker` tags new photos in the background,
and `relearning.RelearningWorker` revises the earlier ones after reviews.
The detector does all the matching; this package reads examples from the catalog, and stores tags.
"""

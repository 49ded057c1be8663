"""Embeddings at hand, for searches by meaning, and with region proposals for text search.

They are read from the blobs after each start, into a `row_store.RowStore`.
`cache.EmbeddingCache` gives a library's `matrix.EmbeddingMatrix`. `source.EmbeddingSource` reads and derives them.
"""

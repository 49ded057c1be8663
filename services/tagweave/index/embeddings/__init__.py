"""Embeddings in memory, for searches by meaning, and with region proposals for text search.

They are read from the blobs, and the index stores no copy of them.
`cache.EmbeddingCache` gives a library's `matrix.EmbeddingMatrix`. `source.EmbeddingSource` reads and derives them.
"""

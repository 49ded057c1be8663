"""The catalog, blobs and the model cache."""

"""Bytes to upright pixels, local features and embeddings."""

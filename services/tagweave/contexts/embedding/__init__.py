"""The embedding model: kernel ridge regression from a photo's embedding to its tags, for each group and for all."""

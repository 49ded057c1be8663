"""The vocabulary tree and inverted files: a region to candidate photos and their matches."""

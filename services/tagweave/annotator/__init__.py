"""Photos and groups to tags; trains the group models."""

"""The group models, used by the matcher and the annotator."""

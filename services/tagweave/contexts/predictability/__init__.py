"""How well pictures predict a tag, for cleaning raw vocabularies."""

"""The public API: composes calls and owns tags, reviews and operations."""

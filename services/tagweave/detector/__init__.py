"""Matches to boxes with scores."""

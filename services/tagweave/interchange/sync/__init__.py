"""Keeps a folder and a library in step. `passes.py` gives the order of the work."""

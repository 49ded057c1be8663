"""The servicers of the public API, one for each proto file."""

"""A typed client of the tagweave gateway."""

"""A small photo site's backend, with a tagweave library for each user. See docs/guides/calling.md."""

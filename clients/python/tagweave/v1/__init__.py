"""The public API. Generated from protos/tagweave/v1 by make protos."""

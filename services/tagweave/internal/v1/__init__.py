"""Generated from protos/tagweave/internal/v1 by make protos."""

"""The SQL catalog: the truth about libraries, photos, tags and operations. Only the gateway opens it."""

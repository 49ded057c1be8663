"""Settings, serving and calls between services."""

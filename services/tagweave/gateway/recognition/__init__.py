"""Says what one photo shows, and stores nothing."""

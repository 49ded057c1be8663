"""An album to the groups that it resembles."""

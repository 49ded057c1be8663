"""Records and rules that several services share."""

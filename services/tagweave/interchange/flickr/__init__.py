"""Builds groups from Flickr. It runs in the command line, as a client of the gateway."""

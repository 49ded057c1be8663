"""Generated stubs of the services behind the gateway."""

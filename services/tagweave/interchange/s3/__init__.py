"""Photos in a bucket, read with the credentials of whoever runs the command. The gateway has no part in it."""

"""Approximate indexes, which name the few pictures of a large shard that a channel then scores exactly.

They are built in memory, in the background, once a large shard is searched. What they lack is scanned exactly.
`cache.IndexCache` keeps a `live_index.LiveIndex` in step with each channel's pictures. `code_lists`, `vector_lists` and
`text_lists` are the kinds of index.
"""

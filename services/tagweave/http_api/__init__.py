"""The public API over HTTP and JSON, by the Connect protocol (https://connectrpc.com/docs/protocol).

Every request becomes a gRPC call, so the gateway alone decides on keys, limits and errors. No module names a call:
paths and fields come from the protos' descriptors. The web page's relay answers through `exchange` too.
"""

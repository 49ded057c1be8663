"""Every search over many photos: by local features, by appearance, by the paper's method and by text.

`servicer.serving` runs a replica. Each layer imports only from those below it:

    servicer
    sharding, warm_up
    channels
    embeddings
    approximate, replication
    messages, retrieval
    storage
    quantisation
"""

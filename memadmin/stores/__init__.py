"""One module per kind of store: I/O only."""

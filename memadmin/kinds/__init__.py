"""The kinds of store. Each package here but `shared` holds all that is known of one program.

`kind.py` says what a package declares, and `store.py` what its stores do. `registry.py` lists them.
"""

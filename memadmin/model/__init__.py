"""Records, memories, and the rules that hold for every kind of store. Nothing here does I/O."""

"""What each kind of record means. Nothing here does I/O."""

"""Every decision that a copy makes. Nothing here does I/O or reads a clock."""

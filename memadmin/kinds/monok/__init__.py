"""monok-memory."""

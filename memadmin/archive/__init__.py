"""Reading, writing and sealing archive files."""

"""Saved plans: the file, and how it is checked before it runs."""

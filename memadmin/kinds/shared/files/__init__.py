"""Stores that are folders of files."""

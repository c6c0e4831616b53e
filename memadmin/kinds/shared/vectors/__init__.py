"""Stores whose rows are found by their vectors."""

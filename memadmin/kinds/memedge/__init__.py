"""Memedge."""

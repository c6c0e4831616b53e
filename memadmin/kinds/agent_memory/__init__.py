"""Cloudflare's Agent Memory."""

"""A local stand-in for Cloudflare's API and the memory Worker.

It has its own copy of each of their rules, so that it can catch a mistake in the client's.
"""

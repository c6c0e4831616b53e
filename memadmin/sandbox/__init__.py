"""A local stand-in for Cloudflare's API and the memory Worker. It shares no client code."""

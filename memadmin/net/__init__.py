"""The HTTP clients for Cloudflare, the Worker and embeddings, with retries and rate limits."""

"""The HTTP clients for Cloudflare's API and the Worker, with their retries and rate limits."""

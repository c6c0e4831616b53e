"""HTTP: one transport and one pacer under the Cloudflare and Worker clients."""

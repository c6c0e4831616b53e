"""The only package that reads environment variables."""

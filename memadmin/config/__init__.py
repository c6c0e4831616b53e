"""The only package that reads environment variables and the settings file."""

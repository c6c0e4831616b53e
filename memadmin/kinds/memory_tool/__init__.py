"""The folder of the memory tool."""

"""`doctor`: checks whatever is configured, and changes nothing."""

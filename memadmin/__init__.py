"""memadmin. The commands, their JSON and the file formats are public; this package is not."""

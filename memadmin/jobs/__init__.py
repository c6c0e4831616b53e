"""One module for each thing that memadmin can be asked to do. Nothing here prints."""

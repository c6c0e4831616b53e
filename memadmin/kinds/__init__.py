"""One package for each program whose memories memadmin can read and write."""

"""The copy engine, and the jobs built around it: copy, restore, backup, diff and inspect."""

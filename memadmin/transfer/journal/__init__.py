"""The journal: a SQLite record of what each migration, copy and sync has read and written."""

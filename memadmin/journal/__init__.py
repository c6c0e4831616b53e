"""The journal: what each copy has seen and written, in SQLite, behind typed methods."""

"""What several kinds of store have in common."""

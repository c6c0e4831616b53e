"""The rules for moving memories from legacy profiles to their owners' current ones."""

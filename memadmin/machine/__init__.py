"""`machine:`, which is every store of this user, under names that suit any machine."""

"""Legacy profiles to user-bound ones: one at a time, or a whole deployment."""

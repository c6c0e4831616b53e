"""The decisions of `store sync`. The steps that carry them out are those of a copy."""

"""Moves memories between two stores: the planners, their runner and the journal."""

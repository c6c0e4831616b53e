"""The I/O of a copy. It carries out the planner's steps, and decides nothing."""

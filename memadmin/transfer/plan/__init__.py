"""What every planner shares: the steps, the state of a run, and its result. No I/O."""

"""How a run lists and reads its source, whichever planner it has."""

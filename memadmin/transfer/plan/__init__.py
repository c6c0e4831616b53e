"""What every planner shares: the steps, the state of a run, and its result. No I/O.

`model` defines an item, a link and a fingerprint, and `agreement` what two synced stores last
agreed on. These words are used throughout too:

- A *look* finds out what the target holds: a listing, and reads of what that does not explain.
- A *probe* reads an unlisted record by its id, to tell hidden from late and deleted.
- A *round* is some writes or deletions, followed by a look.
- An *own memory* is one that the target's owner wrote, as opposed to a copy. If its owner hid it
  with a newer one, it is *replaced*, and is not put back on top.
- *Rank* says which of two memories belongs on top: the newer in the source, and any own memory
  above those.

A planner asks a store's `Traits` how it behaves, and never asks which kind it is.
"""

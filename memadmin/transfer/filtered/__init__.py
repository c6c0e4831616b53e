"""A source without the records that a command must not copy.

A record is *held back* if the selection options do not pick it, or if it is *excluded*: it is a
tool file, it was erased, or --secrets leaves it out. A record that is held back is not copied, and
its earlier copies are not deleted.
"""

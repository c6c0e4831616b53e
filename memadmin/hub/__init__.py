"""`hub:DIR`, a folder of many stores that a *carrier* such as Dropbox keeps on several machines.

A carrier is slow, keeps no order and has no locks. So a file counts only once a *log* vouches for
its content, and only a log can say that a file was deleted. Each machine writes a log of its own.
"""

"""Reads every record of a store through memadmin's own reader, and does nothing with them.

python plain_read.py STORE
"""

import sys

from memadmin.base.halt import Halt
from memadmin.config.network import Network
from memadmin.jobs.session import open_session
from memadmin.kinds.registry import parse_address
from memadmin.transfer.workers import Observer

if __name__ == "__main__":
    with open_session(Network(), passphrase=str, observer=Observer(), halt=Halt()) as session:
        store = session.opener.source(parse_address(sys.argv[1]))
        print(sum(1 for _ in session.pool.read_all(store, store.list())))

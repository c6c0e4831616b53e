"""Spares a run the costs that every test would pay. `conftest.py` loads it as a plugin.

PYTEST_DONT_REWRITE: it has no assertions, and is imported before pytest could rewrite them.
"""

import gc
import os

_MEMORY_FOLDER = "/dev/shm"
_ROOM_NEEDED = 2 << 30
_SLOWEST_FILES = ("test_runbooks.py", "test_demo.py", "test_schedules.py")


def pytest_configure():
    """Keep the tests' folders in memory, where `fsync` does not wait for a disk."""
    if folder := memory_folder():
        os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", folder)


def pytest_collection_modifyitems(items):
    """Start with the slowest tests, so that no worker is left alone with them at the end."""
    items.sort(key=lambda item: item.path.name not in _SLOWEST_FILES)


def pytest_collection_finish():
    """The modules and the tests last for the whole run, so the collector need not visit them."""
    gc.freeze()


def memory_folder():
    """None if it is unfit. A container's is often tiny, and does not let the tests' scripts run."""
    if not os.access(_MEMORY_FOLDER, os.W_OK):
        return None
    facts = os.statvfs(_MEMORY_FOLDER)
    has_room = facts.f_bavail * facts.f_frsize >= _ROOM_NEEDED
    return _MEMORY_FOLDER if has_room and not facts.f_flag & os.ST_NOEXEC else None
